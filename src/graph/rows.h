// Which rows of the inputs the outputs' rows come from, for keeping a table's other columns beside
// them.
#pragma once

#include "graph/graph.h"

namespace fw::graph {

/// The same graph with a last output, which has the number of each row that its selections keep.
/// Nothing if no output follows from one. Throws if the rows do not stay in their order.
std::optional<Graph> with_kept_rows(const Graph& graph);

}  // namespace fw::graph
