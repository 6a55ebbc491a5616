// Matrices for the tests of products, and their product in float64.
#pragma once

#include "harness/harness.h"
#include "linalg/chooser.h"

namespace fw::test {

/// Numbers in C order.
struct Dense {
    Shape shape;
    Doubles values;

    static Dense filled(const Shape& shape, double value);
    /// From -8 to 8, so that every method's product of them is exact.
    static Dense whole(const Shape& shape, unsigned seed);
    /// Each is a float32.
    static Dense drawn(const Shape& shape, const std::function<double()>& draw);
    static Dense of(const Array& array);

    Array on(const Device& where, DType type = DType::float32) const;
    Dense magnitudes() const;
    double& at(std::int64_t row, std::int64_t column) {
        return values[row * shape.back() + column];
    }
};

/// alpha * a b + beta * c for operands of two axes or more, whose batches broadcast.
Dense product_of(const Dense& a, const Dense& b, double alpha = 1, double beta = 0,
                 const Dense& c = {});

/// Runs fw::matmul, and tells how.
linalg::Report reported_matmul(const Array& a, const Array& b, const Array& c,
                               const MatmulOptions& options);

}  // namespace fw::test
