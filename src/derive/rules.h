// The derivative of each operation, with JAX's conventions at kinks and ties.
#pragma once

#include <span>

#include "ir/term.h"

namespace fw::derive {

/// Whether its derivative is 0 wherever it has one.
bool is_flat(ir::Op op);

/// A tangent or a cotangent, times the derivative of `result` by its operand of that number. It
/// serves both modes, and leaves any conversion to them.
ir::Term chained(ir::Op op, std::span<const ir::Term> operands, ir::Term result,
                 std::size_t operand, ir::Term weight);

/// Their product, but 0 for a weight of 0, so that what is not used spoils nothing.
ir::Term weighted(ir::Term weight, ir::Term partial);

bool is_zero(ir::Term value);
/// Their sum, with no instruction for a known 0.
ir::Term accumulated(ir::Term total, ir::Term part);

}  // namespace fw::derive
