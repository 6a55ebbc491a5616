// The type of an operation's result, under each set of rules.
#pragma once

#include <flopwise/ast.h>

#include <span>

#include "support/dtype.h"

namespace fw::lang {

/// C's usual arithmetic conversions.
DType c_common_type(DType a, DType b);

/// A scalar's type, as NumPy sees it.
struct NumberType {
    DType dtype;
    /// Like a Python number, it takes the type of what it meets, if that is of its kind or above.
    bool is_weak = false;
};

/// What an operation makes of integers.
enum class Operation : std::uint8_t {
    closed,    ///< Integers, as `+` and `max` do.
    quotient,  ///< float64, as `/` does.
    real,      ///< The narrowest float that holds them, as `sqrt` does.
};

/// What sets the two rules with NumPy's types apart.
struct Promotion {
    /// No arithmetic is done in a narrower float.
    DType least_float;
    /// Integers and bools are Python's, and the type that NumPy would give them only decides which
    /// float they become. Otherwise they have that type, and wrap in it.
    bool has_exact_integers;

    /// NumPy's type for the result, with no regard to `least_float`.
    NumberType result_type(Operation operation, std::span<const NumberType> operands) const;
};

const Promotion& promotion_of(ast::Rules rules);

}  // namespace fw::lang
