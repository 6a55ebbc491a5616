// The shapes of a call.
#pragma once

#include "graph/shapes.h"
#include "runtime/call/arguments.h"

namespace fw::runtime {

struct CallShapes : graph::Shapes {
    /// Some array was flat and has been read as rows, so outputs should be flat too.
    bool was_flat = false;
};

/// Broadcasts the arrays as NumPy does, and checks the outputs. Flat arrays are first viewed as
/// rows, or as the shape that they stand for, in place.
CallShapes find_shapes(const graph::Graph& graph, const graph::LaunchRule& rule, const Slots& slots,
                       const std::optional<Axes>& given, graph::Shapes::Bounds bounds);

/// With any row.
Axes output_shape(const graph::Graph& graph, const graph::Shapes& shapes, std::uint32_t parameter);

}  // namespace fw::runtime
