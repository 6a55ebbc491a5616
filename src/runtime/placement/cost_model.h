#pragma once

#include "graph/shapes.h"
#include "runtime/call/arguments.h"
#include "runtime/placement/history.h"
#include "support/once_map.h"

namespace fw::runtime {

/// What `auto` knows of one graph.
class CostModel {
public:
    /// The graph must outlast it.
    CostModel(const graph::Graph& graph, Precision precision);

    /// Every slot must have its argument.
    Demand demand_of(const Slots& slots, const graph::Shapes& shapes) const;
    /// Whether that may change with the values of numbers, and not only with shapes.
    bool has_counts() const { return has_counts_; }
    History& history() const;

private:
    struct Work {
        graph::Id node;
        double cost;
        /// The body's parameters that may say how long its loops are.
        std::vector<std::uint32_t> loop_bounds;
    };

    std::optional<double> count_at(const graph::Node& map, std::uint32_t bound,
                                   const Slots& slots) const;

    const graph::Graph& graph_;
    Precision precision_;
    std::vector<Work> work_;
    bool has_counts_ = false;
    mutable OnceMap<Precision, std::shared_ptr<History>> history_;
};

}  // namespace fw::runtime
