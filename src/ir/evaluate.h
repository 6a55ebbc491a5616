#pragma once

#include <array>
#include <cstdint>

#include "ir/function.h"

namespace fw::ir {

/// The meaning of each pure operation, for both the interpreter and constant folding.
/// Values are bit patterns padded with zeros. `operand` is the type of the last operand.
/// Math functions come from the C library in a wider type, independently of our own.
std::uint64_t evaluate(Op op, Type result, Type operand, std::array<std::uint64_t, 3> args);

/// Arithmetic or a math function, with no rounding to a narrower type.
long double evaluate_widely(Op op, std::array<long double, 3> args);

/// The operand that changes no other, for an add, a min or a max.
Scalar identity_of(Op op, DType type);

}  // namespace fw::ir
