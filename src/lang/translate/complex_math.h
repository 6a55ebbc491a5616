// Complex arithmetic and functions, from real ones. The branch cuts are C99's.
#pragma once

#include <optional>
#include <string_view>

#include "ir/term.h"

namespace fw::lang {

struct Complex {
    ir::Term real;
    ir::Term imag;
    /// It was given as a real number, so arithmetic may skip its zero.
    bool is_real = false;
};

Complex operator-(const Complex& z);
Complex operator+(const Complex& z, const Complex& w);
Complex operator-(const Complex& z, const Complex& w);
Complex operator*(const Complex& z, const Complex& w);
Complex operator/(const Complex& z, const Complex& w);
Complex power(const Complex& z, const Complex& w);

/// By NumPy's name or the math module's. Null if there is none.
using ComplexFunction = Complex (*)(const Complex&);
ComplexFunction complex_function(std::string_view name);

}  // namespace fw::lang
