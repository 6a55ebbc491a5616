#pragma once

#include "graph/graph.h"

namespace fw::graph {

/// Which arrays give a call the launch's shape, which is that of `index()`: the inputs as the
/// elements see them, so a slice or a product counts in place of its operands.
struct LaunchRule {
    explicit LaunchRule(const Graph& graph);

    /// Whether an output's array has a say in it too.
    enum class Say : std::uint8_t { never, always, without_arrays };

    std::vector<Id> sources;
    /// By parameter.
    std::vector<Say> says;
    /// Otherwise the sources need not broadcast, unless the caller gives a shape.
    bool is_needed = false;
    /// Whether it reads an array by `index()` that gives the launch no shape.
    std::optional<Id> walked_table;

    // By node.
    /// Its shape is found before the launch's.
    std::vector<bool> is_early;
    /// It is computed from inputs and indices alone, so a shape that the caller gives is its own.
    std::vector<bool> takes_given_shape;
};

}  // namespace fw::graph
