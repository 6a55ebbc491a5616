#pragma once

#include "accuracy/wide.h"
#include "graph/shapes.h"

namespace fw::accuracy {

/// The true result of a scan, a product, a sort, a selection or a scatter, in C order. Each operand
/// has an element for each of its domain's.
std::vector<Number> collected(const graph::Graph& graph, const graph::Shapes& shapes, graph::Id id,
                              std::span<const std::vector<Number>> operands);

}  // namespace fw::accuracy
