#include "lang/translate/builtins.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <sstream>

#include <utility>
#include "derive/sloped.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;
using enum Builtin::Takes;

Term clamp(Term x, Term low, Term high) {
    return apply(Op::min, apply(Op::max, x, low), high);
}

Term sign(Terms a) {
    // A zero or a NaN. Truncating it changes only its derivative.
    const Term rest =
        is_float(a[0].type()) ? apply(Op::trunc, apply(Op::abs, a[0])) : a[0].number(0);
    return select(a[0] > 0, a[0].number(1), select(a[0] < 0, a[0].number(-1), rest));
}

Term fused_multiply_add(Terms a) {
    const ir::FlagScope rounds_once(*a[0].builder, {});
    return apply(Op::fma, a[0], a[1], a[2]);
}

Term smoothstep(Terms a) {
    const Term t = clamp((a[2] - a[0]) / (a[1] - a[0]), a[0].number(0), a[0].number(1));
    return t * t * subtract(t.number(3), product(t.number(2), t));
}

Term sinc(Terms a) {
    const Term angle = std::numbers::pi * a[0];
    return select(a[0] == 0, a[0].number(1), apply(Op::sin, angle) / angle);
}

Term logaddexp(Terms a) {
    // Equal infinities have no difference.
    const Term gap = select(a[0] == a[1], a[0].number(0), apply(Op::abs, a[0] - a[1]));
    return apply(Op::max, a[0], a[1]) + apply(Op::log1p, apply(Op::exp, -gap));
}

Term is_nan(Term x) {
    return x != x;  // NOLINT(misc-redundant-expression)
}

Term expit(Terms a) {
    const Term small = apply(Op::exp, -apply(Op::abs, a[0]));
    return select(a[0] < 0, small, small.number(1)) / (1 + small);
}

// log(p / (1 - p)) would cancel near 1/2.
Term logit(Terms a) {
    const Term offset = a[0] - 0.5;
    const Term nearest = apply(Op::min, a[0], 1 - a[0]);
    const Term is_tiny = (nearest < 0x1p-120) & (nearest > 0);
    const Term divisor = select(is_tiny, nearest * 0x1p60, apply(Op::abs, nearest));
    const Term size = apply(Op::log1p, 2 * apply(Op::abs, offset) / divisor) +
                      select(is_tiny, offset.number(60 * std::numbers::ln2), offset.number(0));
    return select(nearest >= 0, apply(Op::copysign, size, offset), offset.number(NAN));
}

Term xlogy(Terms a) {
    const Term logarithm = apply(Op::log, a[1]);
    // Where it can be, a zero is still a product, and so has that derivative.
    const Term zero =
        select(apply(Op::abs, logarithm) < INFINITY, 0 + a[0] * logarithm, a[0].number(0));
    return select((a[0] == 0) & ~is_nan(a[1]), zero, a[0] * logarithm);
}

Term floored_remainder(Terms args) {
    const Term divisor = args[1];
    const Term rest = apply(Op::fmod, args[0], divisor);
    return apply(Op::copysign, select(has_other_sign(rest, divisor), rest + divisor, rest),
                 divisor);
}

// Not floor(a / b): the quotient can round up to a whole number, as 1 / 0.1 does.
Term floored_quotient(Terms args) {
    const Term divisor = args[1];
    const Term plain = args[0] / divisor;
    const Term rest = apply(Op::fmod, args[0], divisor);
    const Term truncated = (args[0] - rest) / divisor;
    const Term nearly = select(has_other_sign(rest, divisor), truncated - 1, truncated);
    // Halves go down, as NumPy's do.
    const Term below = apply(Op::floor, nearly);
    const Term floored = select(nearly - below > 0.5, below + 1, below);
    return select(divisor == 0, plain, apply(Op::copysign, floored, plain));
}

constexpr Builtin composed(std::string_view names, int arity, Term (*compose)(Terms),
                           Builtin::Takes takes = floats) {
    return {.names = names, .arity = arity, .compose = compose, .takes = takes};
}

constexpr Builtin only(Form form, Builtin builtin) {
    builtin.only_in = form;
    return builtin;
}

// clang-format off
constexpr auto builtins = std::to_array<Builtin>({
    {"sin", 1, Op::sin},              {"cos", 1, Op::cos},              {"tan", 1, Op::tan},
    {"asin arcsin", 1, Op::asin},     {"acos arccos", 1, Op::acos},     {"atan arctan", 1, Op::atan},
    {"sinh", 1, Op::sinh},            {"cosh", 1, Op::cosh},            {"tanh", 1, Op::tanh},
    {"asinh arcsinh", 1, Op::asinh},  {"acosh arccosh", 1, Op::acosh},  {"atanh arctanh", 1, Op::atanh},
    {"exp", 1, Op::exp},              {"exp2", 1, Op::exp2},            {"expm1", 1, Op::expm1},
    {"log", 1, Op::log},              {"log2", 1, Op::log2},            {"log10", 1, Op::log10},
    {"log1p", 1, Op::log1p},          {"pow power", 2, Op::pow},        {"hypot", 2, Op::hypot},
    {"sqrt", 1, Op::sqrt},            {"cbrt", 1, Op::cbrt},            
    {"erf", 1, Op::erf},              {"erfc", 1, Op::erfc},            {"fabs", 1, Op::abs},
    {"floor", 1, Op::floor},          {"ceil", 1, Op::ceil},            {"trunc", 1, Op::trunc},
    {"rint roundEven", 1, Op::rint},  {"fmod", 2, Op::fmod},            {"copysign", 2, Op::copysign},
    {"gamma tgamma", 1, Op::gamma},   {"lgamma gammaln", 1, Op::lgamma}, {"digamma psi", 1, Op::digamma},
    {"erfinv", 1, Op::erfinv},        {"erfcinv", 1, Op::erfcinv},      {"ndtr", 1, Op::ndtr},
    {"log_ndtr", 1, Op::log_ndtr},    {"i0", 1, Op::i0},                {"i1", 1, Op::i1},
    {"j0", 1, Op::j0},                {"j1", 1, Op::j1},
    {"rsqrt inversesqrt", 1, Op::rsqrt},
    {"atan2 arctan2 atan", 2, Op::atan2},
    {"abs absolute", 1, Op::abs, nullptr, numbers},
    {"min minimum", 2, Op::min, nullptr, numbers},
    {"max maximum", 2, Op::max, nullptr, numbers},

    composed("clamp clip", 3, [](Terms a) { return clamp(a[0], a[1], a[2]); }, numbers),
    composed("fma", 3, fused_multiply_add),
    composed("sign", 1, sign, numbers),
    composed("radians deg2rad", 1, [](Terms a) { return a[0] * (std::numbers::pi / 180); }),
    composed("degrees rad2deg", 1, [](Terms a) { return a[0] * (180 / std::numbers::pi); }),
    composed("fract", 1, [](Terms a) { return a[0] - apply(Op::floor, a[0]); }),
    composed("mix", 3, [](Terms a) { return add(product(a[0], 1 - a[2]), product(a[1], a[2])); }),
    composed("step", 2, [](Terms a) { return select(a[1] < a[0], a[0].number(0), a[0].number(1)); }),
    composed("smoothstep", 3, smoothstep),
    composed("ndtri", 1, [](Terms a) { return 0 - std::numbers::sqrt2 * apply(Op::erfcinv, 2 * a[0]); }),
    composed("expit", 1, expit),
    composed("logit", 1, logit),
    composed("xlogy", 2, xlogy),
    composed("nextafter", 2, derive::next_after),
    composed("ldexp", 2, derive::times_power_of_two),
    composed("fmin", 2, [](Terms a) { return select(is_nan(a[0]) | (a[1] < a[0]), a[1], a[0]); }),
    composed("fmax", 2, [](Terms a) { return select(is_nan(a[0]) | (a[1] > a[0]), a[1], a[0]); }),
    composed("isnan", 1, [](Terms a) { return is_nan(a[0]); }),
    composed("isinf", 1, [](Terms a) { return apply(Op::abs, a[0]) == INFINITY; }),
    composed("isfinite", 1, [](Terms a) { return apply(Op::abs, a[0]) < INFINITY; }),
    composed("signbit", 1, [](Terms a) { return apply(Op::copysign, a[0].number(1), a[0]) < 0; }),

    only(Form::function, {"round", 1, Op::round}),
    only(Form::function, composed("mod", 2, [](Terms a) {
        return subtract(a[0], product(a[1], apply(Op::floor, a[0] / a[1])));
    })),
    only(Form::function, composed("lessThan", 2, [](Terms a) { return a[0] < a[1]; }, numbers)),
    only(Form::function, composed("lessThanEqual", 2, [](Terms a) { return a[0] <= a[1]; }, numbers)),
    only(Form::function, composed("greaterThan", 2, [](Terms a) { return a[0] > a[1]; }, numbers)),
    only(Form::function, composed("greaterThanEqual", 2, [](Terms a) { return a[0] >= a[1]; }, numbers)),
    only(Form::function, composed("equal", 2, [](Terms a) { return a[0] == a[1]; }, numbers)),
    only(Form::function, composed("notEqual", 2, [](Terms a) { return a[0] != a[1]; }, numbers)),

    only(Form::formula, {"round", 1, Op::rint}),
    only(Form::formula, composed("mod remainder", 2, floored_remainder)),
    only(Form::formula, composed("floor_divide", 2, floored_quotient)),
    only(Form::formula, composed("heaviside", 2, [](Terms a) {
        return select(a[0] == 0, a[1], apply(Op::max, sign(a), a[0].number(0)));
    })),
    only(Form::formula, composed("sinc", 1, sinc)),
    only(Form::formula, composed("logaddexp", 2, logaddexp)),
});
// clang-format on

}  // namespace

Term Builtin::operator()(Terms args) const {
    if (compose != nullptr) return compose(args);
    ir::Values values;
    for (const Term& arg : args) values.push_back(arg.value);
    return args[0].with(args[0].builder->apply(op, values));
}

const Builtin* builtin_named(std::string_view name, std::size_t arity, Form form) {
    const auto* found = std::ranges::find_if(builtins, [&](const Builtin& builtin) {
        return builtin.only_in.value_or(form) == form && std::cmp_equal(builtin.arity, arity) &&
               is_one_of(name, builtin.names);
    });
    return found != builtins.end() ? found : nullptr;
}

const Builtin* find_builtin(const Source& source, const Expr& call, std::string_view name,
                            Form form) {
    if (const Builtin* builtin = builtin_named(name, call.operands.size(), form)) return builtin;
    for (const std::size_t arity : {1, 2, 3}) {
        if (builtin_named(name, arity, form) != nullptr) require_arity(source, call, arity);
    }
    return nullptr;
}

std::vector<std::string> builtin_names(Form form) {
    std::vector<std::string> names;
    for (const Builtin& builtin : builtins) {
        if (builtin.only_in.value_or(form) != form) continue;
        std::istringstream words{std::string(builtin.names)};
        for (std::string name; words >> name;) names.push_back(name);
    }
    return names;
}

void require_arity(const Source& source, const Expr& call, std::size_t arity) {
    if (call.operands.size() == arity) return;
    source.fail(call.token.span, "'{}' takes {}, not {}", call.token.text,
                count_of(arity, "argument"), call.operands.size());
}

Term compare(std::string_view symbol, Term a, Term b) {
    if (symbol == "<") return a < b;
    if (symbol == "<=") return a <= b;
    if (symbol == ">") return a > b;
    if (symbol == ">=") return a >= b;
    return symbol == "==" ? a == b : a != b;
}

Addend arithmetic(std::string_view symbol, const Addend& a, const Addend& b) {
    if (symbol == "+") return add(a, b);
    if (symbol == "-") return subtract(a, b);
    if (symbol == "*") return product(a.value, b.value);
    const Term quotient = a.value / b.value;
    return {quotient, quotient.value == a.value.value ? a.written : Written::quotient()};
}

Term shift_count(Term count, DType type) {
    if (size_of(count.type()) <= size_of(type)) return count.to(type);
    const Term bits = count.to(DType::uint64);
    return apply(Op::min, bits, bits.number(64)).to(type);
}

Term has_other_sign(Term remainder, Term divisor) {
    return (remainder != 0) & ((remainder < 0) != (divisor < 0));
}

ir::Value launch_value(ir::Builder& builder, ir::Role role, std::optional<int> axis, DType type) {
    const std::string name = fmt::format("{}({})", role == ir::Role::index ? "index" : "size",
                                         axis ? std::to_string(*axis) : "");
    return builder.supplied({.name = name, .role = role, .type = type, .axis = axis});
}

}  // namespace fw::lang
