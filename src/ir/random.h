// Random numbers, as arithmetic on the element's number.
#pragma once

#include <array>
#include "ir/term.h"

namespace fw::ir {

using PhiloxWords = std::array<Term, 4>;

/// Neighbours draw on the same output of Philox, so whoever computes them together needs only one.
constexpr int elements_per_block = 4;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Every word is a uint32.
PhiloxWords philox(PhiloxWords counter, std::array<Term, 2> key);

/// Floats from separate streams, whose layout docs/language.md promises. Each operand is an
/// integer.
Term random_uniform(Term seed, Term counter, Term element);
Term random_normal(Term seed, Term counter, Term element);

}  // namespace fw::ir
