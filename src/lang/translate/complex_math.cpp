#include "lang/translate/complex_math.h"

#include <array>
#include <cmath>
#include <numbers>

#include "lang/syntax/tree.h"
#include "lang/translate/fusing.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;

Term size(Term x) {
    return apply(Op::abs, x);
}

Term with_sign(Term x, Term sign) {
    return apply(Op::copysign, x, sign);
}

/// A factor that is exactly 0 stays so, beside an infinity.
Term scaled(Term small, Term large) {
    return select(small == 0, small * with_sign(large.number(1), large), small * large);
}

/// A length times the cosine of an angle, which need not be known if the length is 0 or infinite.
Term along(Term length, Term angle) {
    const Term is_extreme = (length == 0) | (size(length) == INFINITY);
    return select(is_extreme & ~(size(angle) < INFINITY), length, length * apply(Op::cos, angle));
}

Term is_infinite(const Complex& z) {
    return (size(z.real) == INFINITY) | (size(z.imag) == INFINITY);
}

Complex whole_number(const Complex& like, double value) {
    return {like.real.number(value), like.real.number(0), true};
}

Complex chosen(Term condition, const Complex& z, const Complex& w) {
    return {select(condition, z.real, w.real), select(condition, z.imag, w.imag)};
}

Complex times_i(const Complex& z) {
    return {-z.imag, z.real};
}

Complex over_i(const Complex& z) {
    return {z.imag, -z.real};
}

Complex complex_exp(const Complex& z) {
    // The factor may overflow where its product with a cosine does not.
    constexpr double step = 40;
    const Term is_large = z.real > (z.real.type() == DType::float32 ? 80 : 700);
    const Term factor = apply(Op::exp, select(is_large, z.real - step, z.real));
    const Term rest = select(is_large, factor.number(std::exp(step)), factor.number(1));
    const Term sine =
        select((z.real == -INFINITY) & ~(size(z.imag) < INFINITY), factor, apply(Op::sin, z.imag));
    // An exponential that has only underflowed says nothing of the angle.
    const Term real =
        select(size(z.real) == INFINITY, along(factor, z.imag), factor * apply(Op::cos, z.imag));
    return {real * rest, scaled(sine, factor) * rest};
}

Complex complex_log(const Complex& z) {
    const Term large = apply(Op::max, size(z.real), size(z.imag));
    const Term small = apply(Op::min, size(z.real), size(z.imag));
    const Term ratio = select(large == 0, large.number(0), small / large);
    // Near the unit circle, the logarithm of a rounded length would have no digits left.
    const Term is_near = (large > 0.5) & (large < 2);
    const Term excess = select(is_near, (large - 1) * (large + 1) + small * small, ratio * ratio);
    const Term real =
        apply(Op::log, select(is_near, large.number(1), large)) + 0.5 * apply(Op::log1p, excess);
    return {select(is_infinite(z), real.number(INFINITY), real), apply(Op::atan2, z.imag, z.real)};
}

Complex complex_sqrt(const Complex& z) {
    const Term large = apply(Op::max, size(z.real), size(z.imag));
    const Term is_tiny = large < 0x1p-60;
    const Term scale = select(is_tiny, large.number(0x1p63), large.number(0.125));
    const Term a = size(z.real) * scale;
    // sqrt((|x| + |z|) / 2), without overflow or subnormal steps.
    const Term root = apply(Op::sqrt, a + apply(Op::hypot, a, z.imag * scale)) *
                      select(is_tiny, large.number(0x1p-32), large.number(2));
    const Term other = select(root == 0, root, size(z.imag) / (2 * root));
    const Term is_right = ~(z.real < 0);
    return chosen(
        size(z.imag) == INFINITY, {size(z.imag), z.imag},
        {select(is_right, root, other), with_sign(select(is_right, other, root), z.imag)});
}

Complex complex_sinh(const Complex& z) {
    return {along(apply(Op::sinh, z.real), z.imag),
            scaled(apply(Op::sin, z.imag), apply(Op::cosh, z.real))};
}

Complex complex_cosh(const Complex& z) {
    return {along(apply(Op::cosh, z.real), z.imag),
            select(z.real == 0, scaled(z.real, apply(Op::sin, z.imag)),
                   scaled(apply(Op::sin, z.imag), apply(Op::sinh, z.real)))};
}

// This and the inverse functions follow Kahan's "Branch cuts for complex elementary functions".
Complex complex_tanh(const Complex& z) {
    constexpr double limit = 20;
    const Term t = apply(Op::tan, z.imag);
    const Term beta = 1 + t * t;
    const Term s =
        apply(Op::sinh, with_sign(apply(Op::min, size(z.real), t.number(limit)), z.real));
    const Term divisor = 1 / beta + s * s;
    const Term beyond = apply(Op::exp, -2 * apply(Op::max, size(z.real) - limit, t.number(0)));
    return chosen(size(z.real) == INFINITY,
                  {with_sign(t.number(1), z.real), with_sign(t.number(0), t)},
                  {select(z.real == 0, z.real, apply(Op::sqrt, 1 + s * s) * s / divisor),
                   select(z.imag == 0, z.imag, t / beta / divisor * beyond)});
}

Complex complex_asin(const Complex& z) {
    const Complex p = complex_sqrt({1 - z.real, -z.imag});
    const Complex q = complex_sqrt({1 + z.real, z.imag});
    const Term is_far = is_infinite(z);
    const Term cosine = select(is_far, size(z.imag), p.real * q.real - p.imag * q.imag);
    return {select(z.real == 0, z.real, apply(Op::atan2, z.real, cosine)),
            select(is_far, with_sign(cosine.number(INFINITY), z.imag),
                   apply(Op::asinh, p.real * q.imag - p.imag * q.real))};
}

Complex complex_acos(const Complex& z) {
    const Complex p = complex_sqrt({1 - z.real, -z.imag});
    const Complex q = complex_sqrt({1 + z.real, z.imag});
    const Term is_far = is_infinite(z);
    const Term angle =
        apply(Op::atan2, select(is_far, size(z.imag), p.real), select(is_far, z.real, q.real));
    return {
        select(z.real == 0, angle.number(std::numbers::pi / 2), select(is_far, angle, 2 * angle)),
        select(is_far, with_sign(angle.number(INFINITY), -z.imag),
               apply(Op::asinh, q.real * p.imag - q.imag * p.real))};
}

Complex complex_acosh(const Complex& z) {
    const Complex angle = complex_acos(z);
    return {size(angle.imag), with_sign(angle.real, z.imag)};
}

Complex complex_atanh(const Complex& z) {
    const Term a = size(z.real);
    const Term distance = apply(Op::hypot, 1 - a, z.imag);
    const Term scale = apply(Op::max, distance, a.number(1));
    // Beside the poles, the quotient would overflow.
    const Term real =
        select(distance < 0x1p-50, 0.5 * (std::numbers::ln2 - apply(Op::log, distance)),
               0.25 * apply(Op::log1p, a / distance * 4 / distance));
    const Term is_far = is_infinite(z);
    const Term imag = 0.5 * apply(Op::atan2, 2 * (z.imag / scale),
                                  (1 - a) / scale * (1 + a) - z.imag / scale * z.imag);
    return {with_sign(select(is_far | (a == 0), a.number(0), real), z.real),
            select(is_far & (size(z.imag) >= 0), with_sign(a.number(std::numbers::pi / 2), z.imag),
                   imag)};
}

Complex times(const Complex& z, double factor) {
    return z * whole_number(z, factor);
}

struct NamedFunction {
    std::string_view names;
    ComplexFunction function;
};

using Z = const Complex&;

constexpr auto complex_functions = std::to_array<NamedFunction>({
    {"positive +", [](Z z) { return z; }},
    {"negative -", [](Z z) { return -z; }},
    {"conj conjugate", [](Z z) { return Complex{z.real, -z.imag}; }},
    {"square", [](Z z) { return z * z; }},
    {"reciprocal", [](Z z) { return whole_number(z, 1) / z; }},
    {"round rint", [](Z z) { return Complex{apply(Op::rint, z.real), apply(Op::rint, z.imag)}; }},
    {"sqrt", complex_sqrt},
    {"exp", complex_exp},
    {"exp2", [](Z z) { return complex_exp(times(z, std::numbers::ln2)); }},
    {"log", complex_log},
    {"log2", [](Z z) { return times(complex_log(z), std::numbers::log2e); }},
    {"log10", [](Z z) { return times(complex_log(z), std::numbers::log10e); }},
    {"sinh", complex_sinh},
    {"cosh", complex_cosh},
    {"tanh", complex_tanh},
    {"sin", [](Z z) { return over_i(complex_sinh(times_i(z))); }},
    {"cos", [](Z z) { return complex_cosh(times_i(z)); }},
    {"tan", [](Z z) { return over_i(complex_tanh(times_i(z))); }},
    {"asin arcsin", complex_asin},
    {"acos arccos", complex_acos},
    {"atan arctan", [](Z z) { return over_i(complex_atanh(times_i(z))); }},
    {"asinh arcsinh", [](Z z) { return over_i(complex_asin(times_i(z))); }},
    {"acosh arccosh", complex_acosh},
    {"atanh arctanh", complex_atanh},
});

Complex whole_power(const Complex& z, int exponent) {
    if (exponent < 0) return whole_number(z, 1) / whole_power(z, -exponent);
    if (exponent <= 1) return exponent == 0 ? whole_number(z, 1) : z;
    const Complex half = whole_power(z, exponent / 2);
    return exponent % 2 == 0 ? half * half : half * half * z;
}

}  // namespace

Complex operator-(const Complex& z) {
    return {-z.real, -z.imag};
}

Complex operator+(const Complex& z, const Complex& w) {
    return {z.real + w.real, z.imag + w.imag};
}

Complex operator-(const Complex& z, const Complex& w) {
    return {z.real - w.real, z.imag - w.imag};
}

Complex operator*(const Complex& z, const Complex& w) {
    if (w.is_real) return {z.real * w.real, z.imag * w.real};
    if (z.is_real) return w * z;
    return {subtract(product(z.real, w.real), product(z.imag, w.imag)),
            add(product(z.real, w.imag), product(z.imag, w.real))};
}

/// Smith's way, which squares nothing and so overflows late.
Complex operator/(const Complex& z, const Complex& w) {
    if (w.is_real) return {z.real / w.real, z.imag / w.real};
    const Term turns = size(w.real) < size(w.imag);
    const Complex top = chosen(turns, over_i(z), z);
    const Complex bottom = chosen(turns, over_i(w), w);
    const Term ratio = select(bottom.imag == 0, bottom.imag, bottom.imag / bottom.real);
    const Term divisor = bottom.real + bottom.imag * ratio;
    return {(top.real + top.imag * ratio) / divisor, (top.imag - top.real * ratio) / divisor};
}

Complex power(const Complex& z, const Complex& w) {
    // As in NumPy.
    constexpr double most_multiplied = 100;
    if (const auto known = w.is_real ? w.real.builder->known(w.real.value) : std::nullopt) {
        const double exponent = known->as_double();
        if (exponent == 0.5) return complex_sqrt(z);
        if (exponent == std::trunc(exponent) && std::abs(exponent) < most_multiplied)
            return whole_power(z, static_cast<int>(exponent));
    }
    const Complex of_zero =
        chosen(w.real > 0, whole_number(z, 0), {z.real.number(NAN), z.real.number(NAN)});
    return chosen((w.real == 0) & (w.imag == 0), whole_number(z, 1),
                  chosen((z.real == 0) & (z.imag == 0), of_zero, complex_exp(complex_log(z) * w)));
}

ComplexFunction complex_function(std::string_view name) {
    for (const auto& [names, function] : complex_functions) {
        if (is_one_of(name, names)) return function;
    }
    return nullptr;
}

}  // namespace fw::lang
