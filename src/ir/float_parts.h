// Taking a float apart, and putting one together.
#pragma once

#include <span>

#include "ir/term.h"

namespace fw::ir {

/// frexp's two results. The exponent is an int32.
Term binary_fraction(std::span<const Term> args);
Term binary_exponent(std::span<const Term> args);

/// ldexp, whose exponent comes as a float.
Term times_power_of_two(std::span<const Term> args);

Term next_after(std::span<const Term> args);

}  // namespace fw::ir
