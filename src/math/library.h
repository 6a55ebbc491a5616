// The math library. It is written in the kernel language, once for float and double.
#pragma once

#include <compare>

#include "ir/function.h"

namespace fw::math {

struct Hardware {
    /// Whether fma is one fast instruction. The library is as accurate without it, but slower.
    bool has_fma = false;
    /// The good bits of `rsqrt_guess` in the type at hand, or 0 if there is no such instruction.
    int rsqrt_guess_bits = 0;
    /// Whether results that are subnormal must be made in integers.
    bool emulates_subnormals = false;

    auto operator<=>(const Hardware&) const = default;
};

/// The function that computes a math operation on floats of `type`. Its parameters are the
/// operation's operands and then its result.
const ir::Function& implementation(ir::Op op, ir::Type type, bool fast, Hardware hardware);

/// The library's function PREFIX_NAME, or null if it has none.
const ir::Function* find_function(std::string_view prefix, std::string_view name, ir::Type type,
                                  Hardware hardware);

}  // namespace fw::math
