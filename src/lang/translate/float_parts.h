// The built-ins that take a float apart, or put one together.
#pragma once

#include <span>

#include "ir/term.h"

namespace fw::lang {

/// frexp's two results. The exponent is an int32.
ir::Term binary_fraction(std::span<const ir::Term> args);
ir::Term binary_exponent(std::span<const ir::Term> args);

/// ldexp, whose exponent comes as a float.
ir::Term times_power_of_two(std::span<const ir::Term> args);

ir::Term next_after(std::span<const ir::Term> args);

}  // namespace fw::lang
