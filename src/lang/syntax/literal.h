#pragma once

#include <optional>

#include "lang/syntax/tree.h"
#include "support/dtype.h"

namespace fw::lang {

struct Literal {
    Scalar value;
    /// A float without a suffix has this value instead, where a double is wanted.
    std::optional<double> as_double = std::nullopt;
};

/// A number of function form, typed as in C except that a float is a float32 by default.
Literal read_literal(const Source& source, const Token& token);

struct PythonLiteral {
    /// Unless it is a float, or too long for these.
    std::optional<Int128> whole;
    double real;
};

/// A number as Python reads it.
PythonLiteral read_python_literal(const Source& source, const Token& token);

}  // namespace fw::lang
