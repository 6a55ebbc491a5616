// f(x[mask]) as f(x)[mask], so that the selection writes f's values and no pass follows it.
#pragma once

#include "graph/shapes.h"

namespace fw::graph {

/// The Maps between selections and Outputs for which that is the same, and worth while.
std::vector<Id> maps_to_select(const Graph& graph, const Shapes& shapes);

struct WithSelectedMaps {
    Graph graph;
    /// For each Measure of the first graph, one of this that has its value.
    std::map<Id, Id> measures;
};

WithSelectedMaps with_selected_maps(Graph graph, std::span<const Id> maps);

}  // namespace fw::graph
