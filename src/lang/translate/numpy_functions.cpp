// What each of Python's operators and NumPy's functions does.
#include <algorithm>
#include <array>
#include <cmath>

#include "derive/sloped.h"
#include "lang/syntax/definitions.h"
#include "lang/translate/numpy_operators.h"
#include "lang/translate/times.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;
using Whole = std::span<const Integer>;
using Reals = std::span<const Addend>;

/// A function that keeps integers integer.
struct Closed {
    enum class Is : std::uint8_t {
        arithmetic,  ///< It makes numbers of bools.
        selection,   ///< It gives one of its operands.
        bitwise,     ///< It takes no floats, and keeps bools.
        shift,       ///< It takes no floats.
    };

    std::string_view names;
    std::size_t arity;
    Is is;
    Integer (*on_integers)(const Integers&, Whole);
    /// If it has none, floats go to the built-in function with the first of its names.
    Addend (*on_floats)(Reals) = nullptr;
};

template <Integer (Integers::*function)(const Integer&, const Integer&) const>
Integer of_two(const Integers& integers, Whole x) {
    return (integers.*function)(x[0], x[1]);
}

template <Op op>
Integer on_bits(const Integers& integers, Whole x) {
    return integers.bitwise(op, x[0], x[1]);
}

Integer clipped(const Integers& integers, const Integer& x, const Integer& low,
                const Integer& high) {
    return integers.minimum(integers.maximum(x, low), high);
}

using enum Closed::Is;

// clang-format off
constexpr auto closed_functions = std::to_array<Closed>({
    {"add +", 2, arithmetic, of_two<&Integers::add>, [](Reals x) -> Addend { return add(x[0], x[1]); }},
    {"subtract -", 2, arithmetic, of_two<&Integers::subtract>,
     [](Reals x) -> Addend { return subtract(x[0], x[1]); }},
    {"multiply *", 2, arithmetic, of_two<&Integers::multiply>,
     [](Reals x) { return product(x[0].value, x[1].value); }},
    {"square", 1, arithmetic, [](const Integers& i, Whole x) { return i.multiply(x[0], x[0]); },
     [](Reals x) { return product(x[0].value, x[0].value); }},
    {"negative -", 1, arithmetic, [](const Integers& i, Whole x) { return i.subtract(i.constant(0), x[0]); },
     [](Reals x) { return Addend(-x[0].value, x[0].written.negated()); }},
    {"positive +", 1, arithmetic, [](const Integers&, Whole x) { return x[0]; }, [](Reals x) { return x[0]; }},
    {"floor_divide //", 2, arithmetic, of_two<&Integers::floor_divide>},
    {"mod remainder %", 2, arithmetic, of_two<&Integers::modulo>},
    {"fmod", 2, arithmetic, of_two<&Integers::truncated_remainder>},
    {"abs absolute", 1, arithmetic, [](const Integers& i, Whole x) { return i.absolute(x[0]); }},
    {"sign", 1, arithmetic,
     [](const Integers& i, Whole x) { return clipped(i, x[0], i.constant(-1), i.constant(1)); }},

    {"minimum min", 2, selection, of_two<&Integers::minimum>},
    {"maximum max", 2, selection, of_two<&Integers::maximum>},
    {"fmin", 2, selection, of_two<&Integers::minimum>},
    {"fmax", 2, selection, of_two<&Integers::maximum>},
    {"clip clamp", 3, selection, [](const Integers& i, Whole x) { return clipped(i, x[0], x[1], x[2]); }},
    {"floor", 1, selection, [](const Integers&, Whole x) { return x[0]; }},
    {"ceil", 1, selection, [](const Integers&, Whole x) { return x[0]; }},
    {"trunc", 1, selection, [](const Integers&, Whole x) { return x[0]; }},
    {"round", 1, selection, [](const Integers&, Whole x) { return x[0]; }},

    {"bitwise_and &", 2, bitwise, on_bits<Op::bit_and>},
    {"bitwise_or |", 2, bitwise, on_bits<Op::bit_or>},
    {"bitwise_xor", 2, bitwise, on_bits<Op::bit_xor>},
    {"bitwise_not invert ~", 1, bitwise,
     [](const Integers& i, Whole x) { return i.subtract(i.constant(-1), x[0]); }},
    {"left_shift <<", 2, shift, of_two<&Integers::shift_left>},
    {"right_shift >>", 2, shift, of_two<&Integers::shift_right>},
});
// clang-format on

constexpr std::string_view logical_functions = "logical_and logical_or logical_xor";

std::vector<Term> values_of(Reals addends) {
    std::vector<Term> values;
    for (const Addend& addend : addends) values.push_back(addend.value);
    return values;
}

/// The float32 that compares with every integer below 2^22 as `x` does.
Term between_integers(Term x) {
    const Term below = apply(Op::floor, x);
    return select(below == x, x, below + 0.5).to(DType::float32);
}

}  // namespace

void NumpyOperators::require_bits(const Token& name, Rvalues args) const {
    for (const Rvalue& arg : args) {
        if (!is_float(arg.scalar())) continue;
        source_.fail(arg.span,
                     "'{}' needs bools or integers, but this is {}; compare it, as in (x > 0) & "
                     "(y != 0), or cast it, as in int64(x)",
                     name.text, name_of(arg.scalar()));
    }
}

Rvalue NumpyOperators::logical(std::string_view name, Rvalues args, Span span) {
    const Term a = term(condition(args.front()));
    const Term b = term(condition(args.back()));
    const bool is_and = name.ends_with("and") || name == "&";
    const Term value =
        args.size() == 1 ? ~a : (name.ends_with("xor") ? a != b : (is_and ? a & b : a | b));
    Strength strength = Strength::uniform;
    for (const Rvalue& arg : args) strength = std::max(strength, arg.strength);
    return from_float(value, {DType::boolean, strength, span});
}

Rvalue NumpyOperators::comparison(const Token& symbol, Rvalues both, Span span) {
    const Result result = result_of(Operation::closed, both, span);
    if (result.strength == Strength::strong && is_exact_in_dtype(both[0]) &&
        is_exact_in_dtype(both[1])) {
        const DType type = *typing_.dtype;
        return from_float(compare(symbol.text, as_float(both[0], type), as_float(both[1], type)),
                          result);
    }
    if (!is_float(both[0].scalar()) && !is_float(both[1].scalar())) {
        Rvalue holds;
        with_integers(result, true, [&](const Integers& integers) {
            holds = from_float(
                integers.compare(symbol.text, as_integer(both[0]), as_integer(both[1])), result);
        });
        return holds;
    }
    // A weak number takes the array's own type, so that a sentinel is found.
    DType type = result.dtype;
    if (result.strength != Strength::uniform) type = std::min(type, typing_.dtype.value_or(type));
    const auto is_small = [&](const Rvalue& x) {
        return !is_float(x.scalar()) && x.strength != Strength::uniform &&
               range_of(x).magnitude() < 1 << 22;
    };
    const bool needs_no_double = std::ranges::any_of(both, is_small) &&
                                 std::ranges::count(both, Strength::uniform, &Rvalue::strength) > 0;
    const auto side = [&](const Rvalue& x) {
        const ir::FlagScope flags(b_, {.rounds = x.is_weak()});
        if (!needs_no_double) return as_float(x, type);
        return is_small(x) ? as_float(x, DType::float32) : between_integers(term(x.parts[0]));
    };
    return from_float(compare(symbol.text, side(both[0]), side(both[1])), result);
}

Rvalue NumpyOperators::power(Rvalues both, Span span) {
    Result result = result_of(Operation::closed, both, span);
    const Interval exponent = is_float(result.dtype) ? Interval{-1, -1} : range_of(both[1]);
    if (result.dtype == DType::boolean)
        result.dtype = result.strength == Strength::strong ? DType::int8 : DType::int64;
    const bool is_literal =
        both[1].is_weak() && b_.known(both[1].parts[0]) && exponent.is_natural();
    if (!is_literal && !promotion_.has_exact_integers && is_integer(result.dtype) &&
        result.strength == Strength::strong) {
        return on_integers(both, result, [](const Integers& integers, Whole x) {
            return integers.power(x[0], x[1]);
        });
    }
    if (is_literal) {
        Rvalue whole = on_integers(both.first(1), result, [&](const Integers& integers, Whole x) {
            return integers.power(x[0], exponent.low);
        });
        whole.written = {Written::power_to(term(both[1].parts[0]))};
        if (whole.range->magnitude() < largest_constant) return whole;
    }
    return on_floats(both, result_of(Operation::quotient, both, span), [](Reals x) {
        return Addend(apply(Op::pow, x[0].value, x[1].value), Written::power_to(x[1].value));
    });
}

std::optional<Rvalue> NumpyOperators::apply_function(const Token& token, Rvalues args, Span span) {
    const std::string_view name = unqualified(token.text);
    const auto* closed = std::ranges::find_if(closed_functions, [&](const Closed& candidate) {
        return candidate.arity == args.size() && is_one_of(name, candidate.names);
    });
    if (closed == closed_functions.end()) return std::nullopt;
    if (closed->is >= bitwise) require_bits(token, args);
    Result result = result_of(Operation::closed, args, span);
    if (closed->is >= bitwise && is_float(result.dtype))
        source_.fail(span, "'{}' has no type for a uint64 beside a signed integer", token.text);
    if (result.dtype == DType::boolean) {
        if (closed->is == bitwise) return logical(name, args, span);
        const bool stays_bool =
            closed->is == selection ||
            (!promotion_.has_exact_integers && is_one_of(name, "add + multiply * abs absolute"));
        if (!promotion_.has_exact_integers && name == "-" && result.strength == Strength::strong)
            source_.fail(span, "NumPy has no '-' on bools; use bitwise_xor or '~'");
        if (!stays_bool)
            result.dtype = result.strength == Strength::strong ? DType::int8 : DType::int64;
    }
    if (!is_float(result.dtype)) {
        Rvalue whole = on_integers(args, result, [&](const Integers& integers, Whole x) {
            return closed->on_integers(integers, x);
        });
        if (closed->is == selection || (closed->is == bitwise && args.size() == 2))
            keep_origin(whole, args, Origin::given);
        if (is_one_of(name, "minimum min maximum max") && !whole.range->fits(DType::int32)) {
            const std::optional<Term> a = saturated(args[0]);
            const std::optional<Term> b = saturated(args[1]);
            if (a && b)
                whole.twin = {apply(name.starts_with("min") ? Op::min : Op::max, *a, *b).value};
        }
        if (is_one_of(name, "multiply * square")) whole.written = {{Written::As::product}};
        // A product is left out, since a float's could be -0.
        if (args.size() == 2 && is_one_of(name, "add + subtract -") &&
            promotion_.has_exact_integers && !whole.is_weak() && result.dtype != DType::uint64 &&
            is_exact_in_dtype(whole) && is_exact_in_dtype(args[0]) && is_exact_in_dtype(args[1])) {
            const std::array<Addend, 2> floats{as_float(args[0], *typing_.dtype),
                                               as_float(args[1], *typing_.dtype)};
            whole.twin = {closed->on_floats(floats).value.value};
        }
        // Past that, Python's own integers are only ever on their way to being floats.
        if (whole.range->magnitude() < largest_constant) return whole;
        if (closed->is >= bitwise) source_.fail(span, "this constant has over 126 bits");
        result.dtype = DType::float64;
    }
    return on_floats(args, result, [&](Reals x) -> Addend {
        if (closed->on_floats != nullptr) return closed->on_floats(x);
        const std::string_view first_name = closed->names.substr(0, closed->names.find(' '));
        return (*builtin_named(first_name, x.size(), Form::formula))(values_of(x));
    });
}

Rvalue NumpyOperators::unary(const Token& symbol, const Rvalue& x, Span span) {
    if (is_one_of(symbol.text, "not !")) return logical("not", {&x, 1}, span);
    if (time_type_of(x)) return Times(*this, source_, b_, span).call(symbol.text, {&x, 1});
    if (x.type.is_complex())
        return call_complex({Kind::call, symbol, span, std::vector<Expr>(1)}, {&x, 1}).value();
    return apply_function(symbol, {&x, 1}, span).value();
}

Rvalue NumpyOperators::binary(const Token& symbol, const Rvalue& left, const Rvalue& right,
                              Span span) {
    b_.origin = origin_of(symbol.span);
    const std::array both{left, right};
    if (has_time(both)) return Times(*this, source_, b_, span).binary(symbol.text, left, right);
    if (has_complex(both)) return complex_binary(symbol, both, span);
    if (is_one_of(symbol.text, comparison_symbols)) return comparison(symbol, both, span);
    if (symbol.is("**")) return power(both, span);
    if (symbol.is("/")) {
        return on_floats(both, result_of(Operation::quotient, both, span),
                         [](Reals x) { return lang::arithmetic("/", x[0], x[1]); });
    }
    if (auto result = apply_function(symbol, both, span)) return std::move(*result);
    source_.fail(symbol.span, "a formula has no operator '{}'", symbol.text);
}

std::optional<Rvalue> NumpyOperators::call(const Expr& call, Rvalues args) {
    const Token& token = call.token;
    const std::string_view name = unqualified(token.text);
    const auto takes = [&](std::string_view names, std::size_t arity) {
        if (is_one_of(name, names)) require_arity(source_, call, arity);
        return is_one_of(name, names);
    };
    const auto on_builtin = [&](const Builtin& builtin, Rvalues some, const Result& result) {
        return on_floats(some, result, [&](Reals x) -> Addend { return builtin(values_of(x)); });
    };
    if (has_time(args) || takes("isnat", 1))
        return Times(*this, source_, b_, call.span).call(name, args);
    if (auto result = call_complex(call, args)) return result;
    if (token.is("math.remainder")) {
        source_.fail(token.span,
                     "there is no math.remainder, which rounds the quotient; use np.remainder, "
                     "which floors it, or math.fmod");
    }
    if (token.is("math.log") && args.size() == 2) {
        const Builtin& log = *builtin_named("log", 1, Form::formula);
        const Result result = result_of(Operation::quotient, args, call.span);
        return on_floats(args, result, [&](Reals x) -> Addend {
            return log({&x[0].value, 1}) / log({&x[1].value, 1});
        });
    }
    if (const auto type = dtype_named(name == "bool_" ? "bool" : name)) {
        require_arity(source_, call, 1);
        return cast(args[0], *type, call.span);
    }
    if (takes("frexp", 1)) {
        const Result result = result_of(Operation::real, args, call.span);
        const auto part = [&](Term (*compose)(Terms)) {
            return on_builtin({name, 1, {}, compose}, args, result);
        };
        return Rvalue{.type = tuple_type(),
                      .span = call.span,
                      .items = {part(derive::binary_fraction), part(ir::binary_exponent)}};
    }
    if (takes("logical_not", 1) || takes(logical_functions, 2))
        return logical(name, args, call.span);
    if (takes("divide true_divide", 2))
        return binary({"/", token.span}, args[0], args[1], call.span);
    constexpr auto comparisons =
        std::to_array<std::array<std::string_view, 2>>({{"less", "<"},
                                                        {"less_equal", "<="},
                                                        {"greater", ">"},
                                                        {"greater_equal", ">="},
                                                        {"equal", "=="},
                                                        {"not_equal", "!="}});
    for (const auto& [word, symbol] : comparisons) {
        if (takes(word, 2))
            return binary({std::string(symbol), token.span}, args[0], args[1], call.span);
    }
    if (takes("reciprocal", 1))
        return binary({"/", token.span}, literal({"1"}, false, call.span), args[0], call.span);
    if (is_one_of(name, "min max") && args.size() > 2) {
        Rvalue best = args[0];
        for (const Rvalue& next : args.subspan(1))
            best = apply_function(token, std::array{best, next}, call.span).value();
        return best;
    }
    // Those of the module math give floats.
    if (!is_one_of(token.text, "math.pow math.fmod")) {
        if (takes("pow power", 2)) return power(args, call.span);
        if (auto result = apply_function(token, args, call.span)) return result;
    }
    if (const Builtin* builtin = find_builtin(source_, call, name, Form::formula)) {
        Result result = result_of(Operation::real, args, call.span);
        // An exponent has no say in the type.
        if (name == "ldexp")
            result.dtype = result_of(Operation::real, args.first(1), call.span).dtype;
        if (name == "nextafter" && size_of(result.dtype) == 2)
            source_.fail(call.span, "nextafter takes no {}; convert it to float32",
                         name_of(result.dtype));
        const bool only_classifies = is_one_of(name, "isnan isinf isfinite signbit");
        if (only_classifies && !is_float(args[0].scalar())) result.dtype = DType::float32;
        return on_builtin(*builtin, args, result);
    }
    for (const Closed& closed : closed_functions) takes(closed.names, closed.arity);
    return std::nullopt;
}

std::vector<std::string> NumpyOperators::function_names() const {
    std::vector<std::string> names = builtin_names(Form::formula);
    std::ranges::copy(defined_names(), std::back_inserter(names));
    const auto add_all = [&](std::string_view words) {
        for (const std::string_view word : split(words, ' ')) names.emplace_back(word);
    };
    for (const Closed& closed : closed_functions) add_all(closed.names);
    add_all(logical_functions);
    add_all(
        "logical_not reciprocal where uint8 int32 float32 sum prod cumsum cumprod mean std var "
        "argmin argmax");
    add_all(
        "complex complex64 complex128 real imag conj conjugate angle isnat timedelta64 datetime64");
    return names;
}

}  // namespace fw::lang
