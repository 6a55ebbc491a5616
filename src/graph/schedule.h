#pragma once

#include <set>

#include "graph/fusion.h"
#include "graph/storing.h"

namespace fw::graph {

/// What each reduction, stored value and Output is computed from, once the rest is fused into it.
struct Dependencies {
    Dependencies(const Graph& graph, const Storing& storing);

    struct Source {
        Id node;
        /// Each element reads only the one that broadcasting gives it.
        bool is_direct;
    };

    /// In order, apart from the numbers that the host computes.
    std::vector<Id> roots;
    /// By node.
    std::vector<std::vector<Source>> sources;
};

/// Divides a call into as few stages as its shapes allow.
class Schedule {
public:
    Schedule(const Graph& graph, const Storing& storing, const Dependencies& dependencies,
             const Shapes& shapes, bool can_scatter);

    /// The next stage, if anything is left. If `is_one_pass`, each element of the launch sees all
    /// that it reduces, and so may go on to use the totals. A library's product, a Sort or
    /// a Scatter comes alone, as a result.
    std::optional<Stage> propose(bool is_one_pass) const;
    void complete(const Stage& stage);

private:
    using Flags = std::vector<bool>;
    /// The sources that a stage's passes read, and whether directly.
    using Walked = std::set<std::pair<Id, bool>>;

    Stage map_from(Id first) const;
    Stage sweep_from(Id first, bool is_one_pass) const;
    Stage ordered_from(Id first) const;
    bool can_share_walk(Id first, Id other) const;
    bool is_ready(Id root, const Shapes::Domain& domain, const Flags& is_reduced) const;
    bool follows_from_totals(Id root, const Flags& is_reduced, const Axes& first_total,
                             const Walked& walked) const;

    const Graph& graph_;
    const Storing& storing_;
    const Dependencies& dependencies_;
    const Shapes& shapes_;
    bool can_scatter_;
    std::vector<Id> pending_;
    Flags is_pending_;
};

}  // namespace fw::graph
