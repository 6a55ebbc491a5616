// What runs at once and has a derivative: a function of each element, and a matrix product.
#pragma once

#include "gradients/arithmetic.h"
#include "ir/function.h"
#include "linalg/matmul.h"

namespace fw::gradients {

/// There is an operand for each input of the function, and for each whole array that it writes. It
/// returns the outputs in order, those arrays as changed copies. Elementwise, none may be an inout.
std::vector<Handle> run_function(ir::Function function, std::span<const lazy::Operand> operands,
                                 const Axes& shape, runtime::Queue& home, Precision precision);

/// The elements of an array of one axis at those places, which must be within it.
Handle gathered(const Handle& table, const Handle& places);
/// For each of that many places, the sum of the terms that have it for their key. It drops the
/// rest.
Handle sums_by_key(const Handle& keys, const Handle& terms, std::int64_t length);
/// `values[mask]`
Handle selected(const Handle& values, const Handle& mask);

Handle product(const Handle& a, const Handle& b, const MatmulOptions& options);

}  // namespace fw::gradients
