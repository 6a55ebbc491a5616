#pragma once

#include <map>

#include "graph/launch_rule.h"
#include "graph/views.h"

namespace fw::graph {

/// The shape of each node in one call, by NumPy's rules, less any row and any axis that is indexed.
/// Whatever does not fit throws an error that names it.
class Shapes {
public:
    /// The values of the Maps that are bounds or indices of subscripts, and of any Measures that
    /// have been taken.
    using Bounds = std::map<Id, std::int64_t>;

    /// Finds those that come before the launch's. `arguments` has one for each parameter.
    Shapes(const Graph& graph, const LaunchRule& rule, std::vector<Axes> arguments, Bounds bounds);
    /// Finds the rest.
    void set_launch(const Axes& shape, bool is_given);

    const Axes& launch() const { return launch_; }
    const Axes& operator[](Id id) const { return shapes_[id]; }

    /// False if it follows from a Measure that is yet to be taken.
    bool is_known(Id id) const { return !is_unknown_[id]; }

    /// What a collective node goes through, or a Position counts.
    struct Domain {
        Axes shape;
        AxisSet axes = {};
    };
    /// Any other node's is its own shape.
    Domain domain(Id id) const;

    const Window& window(Id view) const { return windows_.at(view); }
    /// The layout of a node that may be a View, from that of its base.
    Layout layout_of(Id id, const Layout& base) const;
    /// An array as it is seen through some Views, the last to be applied first.
    Layout through(std::span<const Id> views, Layout array) const;
    /// Of a Position: a size, and a layout of bytes whose addresses are an index's values.
    std::int64_t size(Id position) const;
    Layout counter(Id position) const;

private:
    void infer(Id id);
    Axes collected(Id id) const;
    Axes broadcast_operands(const Node& node, std::span<const Ref> operands) const;
    [[noreturn]] void refuse_operands(const Node& node) const;

    const Graph* graph_;
    const LaunchRule* rule_;
    Bounds bounds_;
    std::vector<Axes> shapes_;
    std::vector<bool> is_unknown_;
    std::map<Id, Window> windows_;
    Axes launch_;
    bool is_given_ = false;
};

/// The Maps that Shapes::Bounds needs.
std::vector<Id> bounds_in(const Graph& graph);

}  // namespace fw::graph
