// Types under NumPy's rules, and conversions between them.
#include "lang/translate/numpy_operators.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "derive/sloped.h"
#include "ir/evaluate.h"
#include "ir/random.h"
#include "lang/syntax/literal.h"
#include "lang/translate/times.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;

/// Of constants alone.
Scalar evaluated(const ir::Builder& b, ir::Value value) {
    const ir::Inst& inst = b[value];
    if (inst.op == Op::constant) return {inst.type, inst.imm};
    std::array<std::uint64_t, 3> bits{};
    std::ranges::transform(inst.args, bits.begin(),
                           [&](ir::Value arg) { return evaluated(b, arg).bits; });
    return {inst.type, evaluate(inst.op, inst.type, b.type_of(inst.args.back()), bits)};
}

std::optional<double> python_constant(std::string_view name) {
    const std::string_view word = unqualified(name);
    if (word == "pi") return std::numbers::pi;
    if (word == "inf") return INFINITY;
    if (word == "nan") return NAN;
    if (is_one_of(name, "np.e math.e")) return std::numbers::e;
    if (name == "math.tau") return 2 * std::numbers::pi;
    if (name == "np.euler_gamma") return std::numbers::egamma;
    return std::nullopt;
}

}  // namespace

Rvalue NumpyOperators::weak_constant(Scalar value, Span span) const {
    Rvalue number = scalar(b_.constant(value), span);
    number.strength = Strength::uniform;
    return number;
}

Rvalue NumpyOperators::literal(const Token& number, bool is_negated, Span span) {
    if (number.text.ends_with('j') || number.text.ends_with('J')) {
        const Token digits{number.text.substr(0, number.text.size() - 1), number.span};
        const double sign = is_negated ? -1 : 1;
        return complex_of(
            weak_constant(Scalar::of(sign * 0), span),
            weak_constant(Scalar::of(sign * read_python_literal(source_, digits).real), span),
            span);
    }
    const auto [whole, real] = read_python_literal(source_, number);
    if (!whole) return weak_constant(Scalar::of(is_negated ? -real : real), span);
    return on_integers({}, {DType::int64, Strength::uniform, span},
                       [&, value = *whole](const Integers& integers, auto) {
                           return integers.constant(is_negated ? -value : value);
                       });
}

std::optional<Rvalue> NumpyOperators::constant(const Expr& name) {
    const Token& word = name.token;
    if (word.is("True") || word.is("False"))
        return weak_constant(Scalar::of(word.is("True")), name.span);
    if (const auto value = python_constant(word.text))
        return weak_constant(Scalar::of(*value), name.span);
    if (word.is("None"))
        source_.fail(name.span, "None is only for a subscript, axis= and the bounds of clip");
    if (unqualified(word.text) == word.text) return std::nullopt;
    source_.fail(name.span, "unknown constant '{}'; there are pi, e, inf and nan", word.text);
}

NumpyOperators::Result NumpyOperators::result_of(Operation operation, Rvalues args,
                                                 Span span) const {
    std::vector<NumberType> types;
    Strength strength = Strength::uniform;
    for (const Rvalue& arg : args) {
        if (!arg.type.is_scalar())
            source_.fail(arg.span, "expected a number, but this is {}", arg.type.name());
        types.push_back({arg.scalar(), arg.is_weak()});
        strength = std::max(strength, arg.strength);
    }
    return {promotion_.result_type(operation, types).dtype, strength, span};
}

DType NumpyOperators::float_type(const Result& result) const {
    if (result.strength == Strength::uniform) return DType::float64;
    return typing_.dtype.value_or(std::max(result.dtype, promotion_.least_float));
}

Interval NumpyOperators::range_of(const Rvalue& x) const {
    if (x.range) return *x.range;
    const std::optional<Scalar> known = x.parts.empty() ? std::nullopt : b_.known(x.parts[0]);
    if (!known) return Interval::of(x.scalar());
    const Int128 number = known->type == DType::uint64 ? Int128{known->bits} : known->as_signed();
    return {number, number};
}

Integer NumpyOperators::as_integer(const Rvalue& x) const {
    return {term(x.parts[0]), range_of(x)};
}

Term NumpyOperators::as_float(const Rvalue& x, DType type) {
    if (!x.twin.empty() && b_.type_of(x.twin[0]) == type) return term(x.twin[0]);
    Term value = term(x.parts[0]);
    if (!is_float(x.scalar())) {
        with_integers({DType::int64, x.strength, x.span}, true, [&](const Integers& integers) {
            value = integers.to_float(as_integer(x), ir::promoted(type));
        });
    }
    if (type == x.scalar()) return value;
    if (const auto known = b_.known(value.value))
        return value.with(b_.constant(*known->to(type)->to(ir::promoted(type))));
    return value.with(derive::narrow(b_, value.value, type));
}

bool NumpyOperators::is_exact_in_dtype(const Rvalue& x) const {
    return typing_.dtype && is_integer(x.scalar()) && range_of(x).magnitude() <= 1 << 24;
}

Rvalue NumpyOperators::from_integer(const Integer& x, const Result& result) const {
    return {.type = result.dtype,
            .parts = {x.value.value},
            .span = result.span,
            .strength = result.strength,
            .origin = Origin::computed,
            .range = x.range};
}

Rvalue NumpyOperators::from_float(const Addend& x, const Result& result) const {
    const DType type = is_float(x.value.type()) ? float_type(result) : x.value.type();
    return {.type = type,
            .parts = {derive::narrow(b_, x.value.value, type)},
            .span = result.span,
            .written = {x.written},
            .strength = result.strength,
            .origin = Origin::computed};
}

void NumpyOperators::with_integers(const Result& result, bool is_exact,
                                   FunctionRef<void(const Integers&)> use) {
    const bool is_on_host = result.strength == Strength::uniform;
    const DType widest = is_on_host ? DType::int64 : typing_.widest_integer;
    const auto guard = [&](Term value, Term fits, DType type) {
        if (is_taken_ && !is_on_host) fits = fits | ~*is_taken_;
        const bool is_devices_fault = widest != DType::int64 && size_of(type) == 4;
        const std::string message =
            is_devices_fault
                ? "this overflows 32 bits, and the device has no int64; use another, such as 'cpu'"
                : fmt::format("this overflows {}; to compute in floats, cast with float64()",
                              name_of(type));
        const Fault fault(source_.annotate(result.span, message),
                          is_devices_fault ? ErrorKind::device : ErrorKind::run);
        return value.with(b_.guard(value.value, fits.value, fault));
    };
    const bool wraps = !is_exact && result.strength == Strength::strong &&
                       (result.dtype == DType::uint64 || !promotion_.has_exact_integers);
    use(wraps ? Integers::wrapping(b_, result.dtype, guard) : Integers::exact(b_, widest, guard));
}

Rvalue NumpyOperators::on_integers(Rvalues args, const Result& result, IntegerFunction compute) {
    Rvalue made;
    with_integers(result, result.dtype == DType::boolean, [&](const Integers& integers) {
        std::vector<Integer> values;
        for (const Rvalue& arg : args) {
            values.push_back(as_integer(arg));
            // NumPy refuses a Python integer that the array's type cannot hold.
            if (promotion_.has_exact_integers || !arg.is_weak() ||
                arg.strength == result.strength || values.back().range.fits(result.dtype))
                continue;
            values.back() = {integers.held_in(values.back(), result.dtype),
                             Interval::of(result.dtype)};
        }
        Integer value = compute(integers, values);
        // Only among plain numbers does a huge constant become a float.
        if (result.strength != Strength::uniform && value.range.magnitude() >= largest_constant)
            value = {integers.narrowest(value), value.range.within(typing_.widest_integer)};
        if (result.dtype == DType::boolean) value = {value.value.to(result.dtype), {0, 1}};
        made = from_integer(value, result);
    });
    return made;
}

Rvalue NumpyOperators::on_floats(Rvalues args, const Result& result, FloatFunction compute) {
    // Python takes no liberties.
    const bool is_pythons =
        result.strength != Strength::strong && float_type(result) == DType::float64;
    const ir::FlagScope flags(b_, is_pythons ? ir::Flags{} : b_.flags);
    std::vector<Addend> values;
    bool is_constant = may_fold_ && result.strength == Strength::uniform;
    for (const Rvalue& arg : args) {
        values.emplace_back(as_float(arg, float_type(result)), arg.written_as(0));
        is_constant = is_constant && b_.known(values.back().value.value);
    }
    Addend value = compute(values);
    if (is_constant) value.value = term(b_.constant(evaluated(b_, value.value.value)));
    if (is_pythons) value.written = value.written.named();
    return from_float(value, result);
}

void NumpyOperators::keep_origin(Rvalue& result, Rvalues args, Origin most) const {
    const DType type = result.scalar();
    if (std::ranges::all_of(args, &Rvalue::is_weak) || !result.range->fits(type)) return;
    for (const Rvalue& arg : args) {
        if (!arg.is_weak()) most = std::min(most, arg.origin);
        // The type must not depend on the value of a number.
        if (arg.is_weak() && arg.scalar() != DType::boolean && !b_.known(arg.parts[0])) return;
    }
    result.origin = most;
}

Rvalue NumpyOperators::cast(const Rvalue& x, DType type, Span span) {
    const Result result{type, Strength::strong, span};
    result_of(Operation::closed, {&x, 1}, span);
    Rvalue made{type, {}, span, {x.written_as(0).named()}};
    if (type == DType::boolean) {
        made.parts = {condition(x)};
    } else if (is_float(type)) {
        const ir::FlagScope flags(b_, {.rounds = true});
        made.parts = {as_float(x, type).value};
    } else if (is_float(x.scalar())) {
        made.parts = {derive::narrow(b_, x.parts[0], type)};
    } else {
        // The host clamps what it computes, since the device may have no word for it.
        with_integers({type, x.strength, span}, true, [&](const Integers& integers) {
            Integer value = as_integer(x);
            if (promotion_.has_exact_integers) {
                value = integers.maximum(value, integers.constant(lowest_of(type)));
                value = integers.minimum(value, integers.constant(highest_of(type)));
            }
            const Interval range = value.range.fits(type) ? value.range : Interval::of(type);
            made = from_integer({integers.wrapped_in(value, type), range}, result);
        });
    }
    made.origin = Origin::cast;
    return made;
}

Rvalue NumpyOperators::convert(const Rvalue& x, const Type& type) {
    if (type.is_array() && x.type == type) return x;
    if (!type.is_scalar()) source_.fail(x.span, "expected {}, but this is a number", type.name());
    if (is_float(x.scalar()) || !is_integer(type.scalar())) return cast(x, type.scalar(), x.span);
    Rvalue held{type, {}, x.span};
    with_integers({x.scalar(), x.strength, x.span}, true, [&](const Integers& integers) {
        held.parts = {integers.held_in(as_integer(x), type.scalar()).value};
    });
    return held;
}

Rvalue NumpyOperators::choose(const Rvalue& test, Side if_true, Side if_false, Span span) {
    const Term taken = term(condition(test));
    const auto side = [&](Side translate, Term is_taken) {
        const auto outer = std::exchange(is_taken_, is_taken_ ? *is_taken_ & is_taken : is_taken);
        Rvalue value = translate();
        is_taken_ = outer;
        return value;
    };
    const std::array sides{side(if_true, taken), side(if_false, ~taken)};
    if (has_time(sides)) return Times(*this, source_, b_, span).choose(test, sides[0], sides[1]);
    if (has_complex(sides)) {
        const auto part = [&](std::size_t i) {
            const auto of = [&](const Rvalue& x) { return part_of(x, i); };
            return choose(test, [&] { return of(sides[0]); }, [&] { return of(sides[1]); }, span);
        };
        return on_complex(std::array{part(0), part(1)}, span,
                          [](std::span<const Complex> z) { return Complex{z[0].real, z[1].real}; });
    }
    Result result = result_of(Operation::closed, sides, span);
    result.strength = std::max(result.strength, test.strength);
    if (!is_float(result.dtype)) {
        Rvalue chosen = on_integers(sides, result, [&](const Integers& integers, auto x) {
            return integers.select(taken, x[0], x[1]);
        });
        keep_origin(chosen, sides, Origin::cast);
        return chosen;
    }
    // So that where(c, float16(x), 0) is a float16, whatever the arithmetic is done in.
    const auto is_cast_or_fits = [&](const Rvalue& x) {
        if (!x.is_weak()) return x.origin == Origin::cast && x.scalar() == result.dtype;
        const auto known = b_.known(x.parts[0]);
        return known &&
               !std::islessgreater(known->to(result.dtype)->as_double(), known->as_double());
    };
    if (!std::ranges::all_of(sides, &Rvalue::is_weak) &&
        std::ranges::all_of(sides, is_cast_or_fits)) {
        const Term chosen =
            select(taken, as_float(sides[0], result.dtype), as_float(sides[1], result.dtype));
        return {
            .type = result.dtype, .parts = {chosen.value}, .span = span, .origin = Origin::cast};
    }
    const DType type = float_type(result);
    return from_float(select(taken, as_float(sides[0], type), as_float(sides[1], type)), result);
}

Rvalue NumpyOperators::unconditionally(Side translate) {
    const auto outer = std::exchange(is_taken_, std::nullopt);
    Rvalue value = translate();
    is_taken_ = outer;
    return value;
}

std::array<Rvalue, 2> NumpyOperators::as_factors(const Rvalue& left, const Rvalue& right,
                                                 Span span) {
    std::array both{left, right};
    if (has_complex(both)) {
        for (std::size_t i = 0; i < both.size(); ++i) {
            const Rvalue wide =
                on_complex(std::array{left, right}, span, [&](auto z) { return z[i]; });
            both.at(i) = both.at(i).type.is_complex() ? wide : wide.items[0];
        }
        return both;
    }
    const Result result = result_of(Operation::closed, both, span);
    if (!is_float(result.dtype)) return both;
    for (Rvalue& factor : both) factor = from_float(as_float(factor, float_type(result)), result);
    return both;
}

Rvalue NumpyOperators::position(const Token& name, std::optional<int> axis, Span span) {
    const bool is_size = name.is("size");
    const DType type = typing_.is_large ? DType::int64 : DType::int32;
    const Term value =
        term(launch_value(b_, is_size ? ir::Role::size : ir::Role::index, axis, type));
    return from_integer({value, {0, highest_of(type) - (is_size ? 0 : 1)}},
                        {DType::int64, is_size ? Strength::uniform : Strength::weak, span});
}

Rvalue NumpyOperators::random(const Expr& call, Rvalues args, Term element) {
    const auto whole = [&](const Rvalue& x) {
        Term value = term(x.parts[0]);
        if (!is_float(x.scalar())) {
            with_integers(
                {DType::int64, Strength::uniform, x.span}, true,
                [&](const Integers& integers) { value = integers.narrowest(as_integer(x)); });
            return value;
        }
        const Term number =
            value.to(x.strength == Strength::uniform ? DType::int64 : typing_.widest_integer);
        return number.with(
            b_.guard(number.value, (number.to(value.type()) == value).value,
                     source_.annotate(x.span, "a seed or a counter must be a whole number")));
    };
    const auto draw = call.token.is("random_normal") ? ir::random_normal : ir::random_uniform;
    const Term drawn = draw(whole(args[0]), whole(args[1]), element);

    // It has no type of its own, and goes with the arrays of floats.
    std::optional<DType> widest;
    for (const Given& input : typing_.inputs) {
        if (input.kind == Given::Kind::array && is_float(input.type))
            widest = std::max(widest.value_or(DType::float32), input.type);
    }
    return from_float(drawn, {widest.value_or(DType::float64), Strength::strong, call.span});
}

Rvalue NumpyOperators::input(const Token& name, Given given) {
    ir::Parameter parameter{name.text, ir::Role::in, given.type};
    if (given.kind != Given::Kind::array) {
        parameter.type = ir::promoted(given.type);
        parameter.is_number = true;
    } else if (given.type == DType::float64) {
        parameter.type = typing_.dtype.value_or(given.type);
    } else if (given.type == DType::int64 && typing_.widest_integer != given.type) {
        parameter.type = typing_.widest_integer;
        parameter.stands_for = given.type;
    }
    const DType type = parameter.type;
    Rvalue value{
        given.type, {b_.input(b_.add_parameter(parameter), 0, ir::promoted(type))}, name.span};
    if (given.type == DType::float64) value.type = type;
    if (is_integer(type)) value.range = Interval::of(parameter.stands_for ? type : given.type);
    if (given.kind != Given::Kind::weak_number) return value;
    value.strength = Strength::uniform;
    if (type == DType::uint64) value.range->low = Int128{INT64_MAX} + 1;
    if (is_integer(type)) value.type = DType::int64;
    return value;
}

DType NumpyOperators::variable_type(const Rvalue& x) const {
    const DType type = x.scalar();
    if (is_float(type)) return float_type({type, Strength::strong, x.span});
    const bool is_exact =
        promotion_.has_exact_integers && is_integer(type) && type != DType::uint64;
    return is_exact ? typing_.widest_integer : type;
}

Rvalue NumpyOperators::either(const Rvalue& a, const Rvalue& b) const {
    const std::array both{a, b};
    Result result = result_of(Operation::closed, both, b.span);
    result.strength = std::max(result.strength, Strength::weak);
    Rvalue variable{.type = result.dtype, .span = b.span, .strength = result.strength};
    if (is_integer(result.dtype)) variable.range = range_of(a).hull(range_of(b));
    if (is_float(result.dtype)) variable.type = float_type(result);
    variable.origin = Origin::cast;
    for (const Rvalue& x : both) {
        if (x.is_weak()) continue;
        variable.origin =
            x.type == variable.type ? std::min(variable.origin, x.origin) : Origin::computed;
    }
    if (variable.is_weak() || (variable.range && !variable.range->fits(result.dtype)))
        variable.origin = Origin::computed;
    return variable;
}

DType NumpyOperators::word_for(const Rvalue& variable) const {
    if (!variable.range) return ir::promoted(variable.scalar());
    for (const DType word : {DType::int32, DType::uint32, typing_.widest_integer, DType::uint64}) {
        if (variable.range->fits(word)) return word;
    }
    return typing_.widest_integer;
}

Rvalue NumpyOperators::truncated(const Rvalue& x, Span span) {
    const Result result{
        DType::int64,
        std::min(result_of(Operation::closed, {&x, 1}, span).strength, Strength::weak), span};
    if (!is_float(x.scalar())) return from_integer(as_integer(x), result);
    const DType word = result.strength == Strength::uniform ? DType::int64 : typing_.widest_integer;
    const Term real = term(x.parts[0]);
    const Term fits = apply(Op::abs, real) < -static_cast<double>(lowest_of(word));
    const Fault fault(source_.annotate(
        span, fmt::format("this is NaN or infinite, or else beyond {}", name_of(word))));
    const auto checked = [&](DType type) {
        return real.with(
            b_.guard(real.to(type).value, (is_taken_ ? fits | ~*is_taken_ : fits).value, fault));
    };
    const std::optional<Scalar> known = b_.known(checked(word).value);
    Rvalue whole =
        from_integer({checked(word), known ? Interval{known->as_signed(), known->as_signed()}
                                           : Interval::of(word)},
                     result);
    whole.twin = {checked(DType::int32).value};
    return whole;
}

std::optional<Term> NumpyOperators::saturated(const Rvalue& x) {
    if (!x.twin.empty() && b_.type_of(x.twin[0]) == DType::int32) return term(x.twin[0]);
    if (!range_of(x).fits(DType::int32)) return std::nullopt;
    return term(convert(x, DType::int32).parts[0]);
}

ir::Value NumpyOperators::output(const Rvalue& x, ir::Parameter& parameter) {
    DType& type = parameter.type = result_of(Operation::closed, {&x, 1}, x.span).dtype;
    if (type == DType::boolean) return x.parts[0];
    if (x.origin != Origin::cast && (is_float(type) || typing_.dtype))
        type = float_type({type, Strength::strong, x.span});
    if (is_float(type)) return as_float(x, type).value;

    const Interval range = range_of(x);
    if (promotion_.has_exact_integers && (x.origin == Origin::computed || x.is_weak()))
        type = type == DType::uint64 || range.low > INT64_MAX ? DType::uint64 : DType::int64;
    if (type == DType::int64 && typing_.widest_integer != type) {
        parameter.stands_for = type;
        type =
            range.fits(DType::uint32) && !range.fits(DType::int32) ? DType::uint32 : DType::int32;
    }
    Rvalue stored = x;
    stored.strength = Strength::strong;
    return convert(stored, type).parts[0];
}

}  // namespace fw::lang
