// A plan needs every shape, and some depend on the data. So a graph with Measures is cut into
// rounds, each of which is an ordinary graph, and learns the lengths that the next ones need.
#pragma once

#include "graph/graph.h"

namespace fw::graph {

struct Round {
    Graph graph;
    /// What each parameter is in the whole graph: an Argument, a Measure or a collective node.
    /// The last round's outputs are the whole graph's own, and are left out.
    std::vector<Ref> inputs;
    std::vector<Ref> outputs;
};

std::vector<Round> rounds_of(const Graph& whole);

}  // namespace fw::graph
