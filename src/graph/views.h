// NumPy's rules for subscripts, transposes and the shapes of products.
#pragma once

#include "graph/graph.h"
#include "support/layout.h"

namespace fw::graph {

/// Where a View's elements are in its operand.
struct Window {
    /// The place on one of the operand's axes is `first + step *` the place on the view's `axis`.
    struct Line {
        std::int64_t first = 0;
        std::int64_t step = 0;
        int axis = 0;
    };

    std::vector<Line> lines = {};
    /// With the axes that a table's Map indexes, of which there are this many.
    Axes shape = {};
    int indexed_axes = 0;
    /// Of a table: how many of its own axes come after those of the indices.
    int trailing_axes = 0;
    /// It has no lines, and its operand is dense.
    bool is_flat = false;

    /// Of an array that broadcasts to the operand's shape.
    Layout show(const Layout& operand) const;
};

/// What is known of a View's operands, by their numbers.
struct ViewOperands {
    FunctionRef<const Axes&(std::size_t)> shape;
    FunctionRef<std::int64_t(std::size_t)> number;
    FunctionRef<const Window&(std::size_t)> window;
};

/// Throws if the operands do not suit the node.
Window window_of(const Node& node, const ViewOperands& operands);

/// That of a b, by the rules of NumPy's matmul. Throws, naming both, if they do not fit.
Axes product_shape(const Axes& a, const Axes& b);

}  // namespace fw::graph
