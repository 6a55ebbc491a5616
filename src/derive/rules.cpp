#include "derive/rules.h"

#include <cmath>
#include <numbers>

#include "support/fail.h"

namespace fw::derive {
namespace {

using ir::Op;
using ir::Term;
using std::numbers::inv_sqrtpi, std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;

Term choose(Term condition, double if_true, Term if_false) {
    return select(condition, if_false.number(if_true), if_false);
}

Term sign_of(Term x) {
    return choose(x >= 0, 1, x.number(-1));
}

Term trigamma(Term x) {
    constexpr int shift = 12;
    const Term reflects = x < 0.5;
    const Term a = select(reflects, 1 - x, x);
    const Term r = 1 / (a + shift);
    Term series = r.number(0);
    for (const double bernoulli :
         {7.0 / 6, -691.0 / 2730, 5.0 / 66, -1.0 / 30, 1.0 / 42, -1.0 / 30, 1.0 / 6})
        series = (series + bernoulli) * r * r;
    Term sum = r * (1 + 0.5 * r + series);
    for (int i = shift - 1; i >= 0; --i) sum = sum + 1 / ((a + i) * (a + i));
    const Term pole = pi / apply(Op::sin, pi * (x - apply(Op::rint, x)));
    return select(reflects, pole * pole - sum, sum);
}

/// Of a Bessel function of order 1, from that of order 0.
Term bessel_slope(Op lower, Term x, Term y) {
    return choose(x == 0, 0.5, apply(lower, x) - y / x);
}

/// By the first operand, `x`, or else by the second, `w`. The result is `y`.
Term partial(Op op, bool by_first, Term x, Term w, Term y) {
    using enum Op;
    switch (op) {
        case mul:
        case fma: return by_first ? w : x;
        case div: return by_first ? 1 / w : -y * (1 / w);
        case abs: return sign_of(x);
        case copysign: return by_first ? sign_of(x) * apply(copysign, w.number(1), w) : w.number(0);
        case fmod: return by_first ? x.number(1) : -apply(rint, (x - y) / w);
        case sqrt: return 0.5 * (1 / y);
        case rsqrt: return -0.5 * y * y * y;
        case cbrt: return 1 / (3 * y * y);
        case hypot: return choose(y == 0, 0, (by_first ? x : w) / y);
        case pow:
            return by_first ? choose(w == 0, 0, w * apply(pow, x, w - 1))
                            : y * apply(log, choose(x == 0, 1, x));
        case exp: return y;
        case exp2: return ln2 * y;
        case expm1: return apply(exp, x);
        case log: return 1 / x;
        case log2: return std::numbers::log2e / x;
        case log10: return std::numbers::log10e / x;
        case log1p: return 1 / (1 + x);
        case sin: return apply(cos, x);
        case cos: return -apply(sin, x);
        case tan: return 1 + y * y;
        case asin: return 1 / apply(sqrt, (1 - x) * (1 + x));
        case acos: return -1 / apply(sqrt, (1 - x) * (1 + x));
        case atan: return 1 / (1 + x * x);
        case atan2: return (by_first ? w : -x) / apply(hypot, x, w) / apply(hypot, x, w);
        case sinh: return apply(cosh, x);
        case cosh: return apply(sinh, x);
        case tanh: return (1 - y) * (1 + y);
        case asinh: return 1 / apply(hypot, x, x.number(1));
        case acosh: return 1 / (apply(sqrt, x - 1) * apply(sqrt, x + 1));
        case atanh: return 1 / ((1 - x) * (1 + x));
        case erf: return 2 * inv_sqrtpi * apply(exp, -(x * x));
        case erfc: return -2 * inv_sqrtpi * apply(exp, -(x * x));
        case erfinv: return 0.5 / inv_sqrtpi * apply(exp, y * y);
        case erfcinv: return -0.5 / inv_sqrtpi * apply(exp, y * y);
        case ndtr: return inv_sqrtpi / sqrt2 * apply(exp, -0.5 * x * x);
        case log_ndtr: {
            // Far down the tail, the exponent would cancel.
            const Term r = 1 / (x * x);
            return ir::select(x < (x.type() == DType::float32 ? -8 : -100),
                              -x * (1 + r * (1 - r * (2 - r * (10 - 74 * r)))),
                              inv_sqrtpi / sqrt2 * apply(exp, -0.5 * x * x - y));
        }
        case gamma: return y * apply(digamma, x);
        case lgamma: return apply(digamma, x);
        case digamma: return trigamma(x);
        case i0: return apply(i1, x);
        case i1: return bessel_slope(i0, x, y);
        case j0: return -apply(j1, x);
        case j1: return bessel_slope(j0, x, y);
        case bitcast:
            fail(ErrorKind::kernel, "a float that is made of another's bits has no derivative");
        default: fail(ErrorKind::kernel, "'{}' has no derivative", info(op).name);
    }
}

}  // namespace

bool is_flat(Op op) {
    return op == Op::floor || op == Op::ceil || op == Op::trunc || op == Op::rint ||
           op == Op::round;
}

bool is_zero(Term value) {
    const auto known = value.builder->known(value.value);
    return known && known->as_double() == 0;
}

Term accumulated(Term total, Term part) {
    if (is_zero(total) || is_zero(part)) return is_zero(total) ? part : total;
    ir::Builder& b = *total.builder;
    if (b[part.value].op != Op::mul) std::swap(total, part);
    if (b[part.value].op != Op::mul) return total + part;
    const ir::Values factors = b[part.value].args;
    const ir::FlagScope may_fuse(b, {.contract = true, .fast = b.flags.fast});
    return apply(Op::fma, part.with(factors[0]), part.with(factors[1]), total);
}

Term weighted(Term weight, Term partial) {
    if (is_zero(weight) || is_zero(partial)) return weight.number(0);
    const auto known = partial.builder->known(partial.value);
    if (weight.builder->known(weight.value) || (known && std::isfinite(known->as_double())))
        return weight * partial;
    // Where the partial is finite, this keeps its own derivative by the weight.
    return weight * choose((weight == 0) & ~(apply(Op::abs, partial) < INFINITY), 0, partial);
}

Term chained(Op op, std::span<const Term> operands, Term result, std::size_t operand, Term weight) {
    const Term zero = weight.number(0);
    if (is_zero(weight)) return zero;
    // So 1 / sqrt(x) is shared with the value's own.
    const ir::FlagScope may_fuse(*weight.builder,
                                 {.contract = true, .fast = weight.builder->flags.fast});
    switch (op) {
        case Op::add:
        case Op::convert:
        case Op::guard:
        case Op::variable:
        case Op::pack_half:
        case Op::unpack_half: return weight;
        case Op::neg: return -weight;
        case Op::sub: return operand == 0 ? weight : -weight;
        case Op::sloped:
        case Op::retain: return operand == 1 ? weight : zero;
        case Op::select:
            return operand == 1 ? select(operands[0], weight, zero)
                                : select(operands[0], zero, weight);
        case Op::min:
        case Op::max: {
            const Term own = operands[operand];
            const Term other = operands[1 - operand];
            return select(own == other, 0.5 * weight,
                          select(op == Op::min ? own < other : own > other, weight, zero));
        }
        default:
            if (op == Op::fma && operand == 2) return weight;
            return weighted(weight, partial(op, operand == 0, operands[0],
                                            operands[operands.size() > 1 ? 1 : 0], result));
    }
}

}  // namespace fw::derive
