#include "lang/translate/c_operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "derive/sloped.h"
#include "ir/random.h"
#include "lang/syntax/literal.h"
#include "lang/translate/vector_builtins.h"
#include "lang/types/promotion.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;

bool is_long(DType type) {
    return is_integer(type) && size_of(type) == 8;
}

DType float_type_of_arrays(const Typing& typing) {
    const auto has_array = [&](auto matches) {
        return std::ranges::any_of(typing.inputs, [&](const Given& input) {
            return input.kind == Given::Kind::array && matches(input.type);
        });
    };
    const bool fits_float =
        has_array([](DType type) { return type == DType::float32 || size_of(type) <= 2; }) &&
        !has_array([](DType type) { return type == DType::float64; });
    return typing.dtype.value_or(fits_float ? DType::float32 : DType::float64);
}

}  // namespace

COperators::COperators(const Source& source, ir::Builder& builder, const Typing& typing,
                       bool is_generic)
    : Operators(source, builder, typing),
      is_generic_(is_generic),
      real_(is_generic ? float_type_of_arrays(typing) : DType::float32) {}

Rvalue COperators::literal(const Token& number, bool is_negated, Span span) {
    Literal read = read_literal(source_, number);
    // Without this, the lowest int and long could not be written.
    if (is_negated && number.is("2147483648")) read.value.type = DType::int32;
    if (is_negated && number.is("9223372036854775808")) read.value.type = DType::int64;
    if (is_negated && number.is("9223372036854775808l")) read.value.type = DType::int64;
    Rvalue value = scalar(b_.constant(read.value), span);
    if (read.as_double) value.twin = {b_.number(DType::float64, *read.as_double)};
    if (!is_negated) return value;
    for (ir::Values* parts : {&value.parts, &value.twin}) {
        for (ir::Value& part : *parts) part = (-term(part)).value;
    }
    return value;
}

std::optional<Rvalue> COperators::constant(const Expr& name) {
    const auto flexible = [&](double value) {
        Rvalue number = scalar(b_.number(DType::float32, value), name.span);
        number.twin = {b_.number(DType::float64, value)};
        return number;
    };
    const Token& word = name.token;
    if (word.is("true") || word.is("false")) return scalar(b_.boolean(word.is("true")), name.span);
    if (word.is("gl_VertexID")) return position({"index"}, std::nullopt, name.span);
    if (word.is("INFINITY")) return flexible(INFINITY);
    if (word.is("NAN")) return flexible(NAN);
    if (word.is("M_PI")) return flexible(std::numbers::pi);
    return std::nullopt;
}

ir::Values COperators::parts_as(const Rvalue& x, DType type) const {
    // A float has too few digits for a long.
    const bool wants_double = size_of(type) == 8 && (is_float(type) || !is_generic_);
    const bool takes_double = x.is_flexible() && (wants_double || real_ == DType::float64);
    ir::Values parts = takes_double ? x.twin : x.parts;
    if (type == x.scalar() && !takes_double) return parts;
    for (ir::Value& part : parts) part = derive::narrow(b_, part, type);
    return parts;
}

Rvalue COperators::convert(const Rvalue& x, const Type& type) {
    if (!x.type.has_shape_of(type)) {
        const bool can_spread = x.type.is_scalar() && !type.is_array() && !type.is_struct();
        source_.fail(x.span, "expected {}, but this is {}{}", type.name(), x.type.name(),
                     can_spread ? fmt::format("; write {}(...) around it", type.name()) : "");
    }
    return {type, type.has_fields() ? x.parts : parts_as(x, type.scalar()), x.span, x.written};
}

Rvalue COperators::on_vectors(Rvalues args, DType least, Span span, VectorFunction compute) const {
    DType common = least;
    const Rvalue* widest = args.data();
    bool is_flexible = true;
    for (const Rvalue& arg : args) {
        require_value(arg);
        if (arg.type.is_matrix())
            source_.fail(arg.span, "this is a matrix ({}); choose a column with []",
                         arg.type.name());
        if (arg.type.is_vector() && widest->type.is_vector() &&
            !arg.type.has_shape_of(widest->type)) {
            source_.fail(span, "{} and {} have different numbers of components",
                         widest->type.name(), arg.type.name());
        }
        if (arg.type.is_vector()) widest = &arg;
        if (arg.scalar() != DType::boolean) common = c_common_type(common, arg.scalar());
        if (is_float(arg.scalar()) && !arg.is_flexible()) is_flexible = false;
    }
    const bool meets_long = !is_generic_ && std::ranges::any_of(args, &Rvalue::is_flexible) &&
                            std::ranges::any_of(args, is_long, &Rvalue::scalar);
    if (is_flexible && common == DType::float32) common = meets_long ? DType::float64 : real_;

    const auto compute_in = [&](DType type) {
        std::vector<std::vector<Term>> vectors;
        for (const Rvalue& arg : args) {
            vectors.emplace_back();
            for (const ir::Value part : parts_as(arg, type)) vectors.back().push_back(term(part));
            vectors.back().resize(widest->type.length(), vectors.back()[0]);
        }
        ir::Values parts;
        for (const Term& part : compute(vectors)) parts.push_back(part.value);
        return parts;
    };
    Rvalue result{{}, compute_in(common), span};
    result.type = Type::vector(b_.type_of(result.parts[0]), static_cast<int>(result.parts.size()));
    if (is_flexible && common == DType::float32 && result.scalar() == common) {
        result.twin = compute_in(DType::float64);
    }
    return result;
}

Rvalue COperators::on_components(Rvalues args, DType least, Span span,
                                 FunctionRef<Term(Terms)> compute) const {
    return on_vectors(args, least, span, [&](std::span<const std::vector<Term>> vectors) {
        std::vector<Term> results;
        for (std::size_t i = 0; i < vectors[0].size(); ++i) {
            std::vector<Term> components;
            for (const std::vector<Term>& vector : vectors) components.push_back(vector[i]);
            results.push_back(compute(components));
        }
        return results;
    });
}

void COperators::require_integer(const Token& symbol, const Rvalue& x) const {
    if (!is_float(x.scalar())) return;
    std::string_view advice;
    if (symbol.is("%")) advice = "; for floats use fmod(x, y) or mod(x, y)";
    if (symbol.is("^")) advice = "; for a power use pow(x, y)";
    if (is_generic_) advice = "; use fw::cast<int>";
    source_.fail(x.span, "'{}' needs integers, but this is {}{}", symbol.text, x.type.name(),
                 advice);
}

Rvalue COperators::unary(const Token& symbol, const Rvalue& x, Span span) {
    if (is_one_of(symbol.text, "! not")) return scalar((~term(condition(x))).value, span);
    if (symbol.is("~")) require_integer(symbol, x);
    if (x.type.is_matrix()) {
        Rvalue result = x;
        for (ir::Value& part : result.parts) part = symbol.is("-") ? (-term(part)).value : part;
        for (Written& written : result.written) written = written.negated();
        return result;
    }
    Rvalue result = on_components({&x, 1}, DType::int32, span, [&](Terms a) {
        return symbol.is("~") ? ~a[0] : (symbol.is("-") ? -a[0] : a[0]);
    });
    for (const Written written : x.written) result.written.push_back(written.negated());
    return result;
}

Rvalue COperators::binary(const Token& symbol, const Rvalue& left, const Rvalue& right, Span span) {
    b_.origin = origin_of(symbol.span);
    const std::array both{left, right};
    if (symbol.is("^^"))
        return scalar((term(condition(left)) != term(condition(right))).value, span);
    const bool has_matrix = left.type.is_matrix() || right.type.is_matrix();
    if (is_one_of(symbol.text, "== !=") &&
        (has_matrix || left.type.is_array() || left.type.is_struct()))
        return equality(symbol, both, span);
    if (is_one_of(symbol.text, comparison_symbols)) return comparison(symbol, both, span);
    if (is_one_of(symbol.text, "+ - * /"))
        return has_matrix ? matrix_arithmetic(symbol, both, span) : arithmetic(symbol, both, span);
    if (!is_one_of(symbol.text, "% & | ^ << >>"))
        source_.fail(symbol.span, "C has no operator '{}'", symbol.text);
    for (const Rvalue& side : both) require_integer(symbol, side);
    if (symbol.is("<<") || symbol.is(">>")) return shift(symbol, left, right, span);
    const Op op = operation_for(symbol.text);
    const DType least = info(op).domain == ir::Domain::logical ? DType::boolean : DType::int32;
    return on_components(both, least, span, [&](Terms a) { return apply(op, a[0], a[1]); });
}

Rvalue COperators::arithmetic(const Token& symbol, Rvalues both, Span span) const {
    std::vector<Written> written;
    Rvalue result = on_vectors(both, DType::int32, span, [&](auto vectors) {
        written.clear();
        std::vector<Term> results;
        for (std::size_t i = 0; i < vectors[0].size(); ++i) {
            const Addend part =
                lang::arithmetic(symbol.text, {vectors[0][i], both[0].written_as(i)},
                                 {vectors[1][i], both[1].written_as(i)});
            results.push_back(part.value);
            written.push_back(part.written);
        }
        return results;
    });
    result.written = std::move(written);
    return result;
}

Rvalue COperators::comparison(const Token& symbol, Rvalues both, Span span) const {
    const bool is_equality = symbol.is("==") || symbol.is("!=");
    if (!is_equality && (both[0].type.is_vector() || both[1].type.is_vector())) {
        source_.fail(symbol.span, "'{}' does not compare vectors; use lessThan() or its like",
                     symbol.text);
    }
    const Rvalue each = on_components(both, DType::int32, span,
                                      [&](Terms a) { return compare(symbol.text, a[0], a[1]); });
    ir::Value whole = each.parts[0];
    for (const ir::Value part : each.parts) {
        whole = b_.apply(symbol.is("!=") ? Op::bit_or : Op::bit_and, {whole, part});
    }
    return scalar(whole, span);
}

Rvalue COperators::equality(const Token& symbol, Rvalues both, Span span) {
    if (both[0].type != both[1].type) {
        source_.fail(symbol.span, "'{}' cannot compare {} with {}", symbol.text,
                     both[0].type.name(), both[1].type.name());
    }
    Term same = term(b_.boolean(true));
    for (std::size_t i = 0; i < both[0].parts.size(); ++i)
        same = same & (term(both[0].parts[i]) == term(both[1].parts[i]));
    return scalar((symbol.is("==") ? same : ~same).value, span);
}

Rvalue COperators::shift(const Token& symbol, const Rvalue& x, const Rvalue& count,
                         Span span) const {
    require_value(count);
    const DType type = c_common_type(x.scalar(), DType::int32);
    Rvalue limited = count;
    limited.type = count.type.of(type);
    for (ir::Value& part : limited.parts) part = shift_count(term(part), type).value;
    const Op op = operation_for(symbol.text);
    return on_components(std::array{x, limited}, type, span,
                         [&](Terms a) { return apply(op, a[0], a[1]); });
}

Rvalue COperators::choose(const Rvalue& test, Side if_true, Side if_false, Span span) {
    const ir::Value taken = condition(test);
    // The sides' common type is known only once both are built. So each yields its own value and
    // zeros in the other's place, and they are converted and chosen between after the branch.
    std::array<Rvalue, 2> sides;
    std::array<ir::Block, 2> arms;
    for (const int i : {0, 1}) {
        arms[i] = b_.arm([&] {
            sides[i] = i == 0 ? if_true() : if_false();
            return ir::Values();
        });
    }
    if (!sides[0].type.has_shape_of(sides[1].type)) {
        source_.fail(span, "the two sides of '?:' are {} and {}", sides[0].type.name(),
                     sides[1].type.name());
    }
    std::vector<ir::Value*> yielded;
    for (const int i : {0, 1}) {
        for (ir::Values* parts : {&sides[i].parts, &sides[i].twin}) {
            for (ir::Value& part : *parts) {
                arms[i].yields.push_back(part);
                arms[1 - i].yields.push_back(b_.in_scope(part) ? part
                                                               : b_.number(b_.type_of(part), 0));
                yielded.push_back(&part);
            }
        }
    }
    const ir::Values results = b_.branch(taken, std::move(arms[0]), std::move(arms[1]));
    for (std::size_t i = 0; i < results.size(); ++i) *yielded[i] = results[i];
    if (sides[0].type.is_void()) return sides[0];
    if (!sides[0].type.is_scalar() && !sides[0].type.is_vector()) {
        Rvalue chosen{sides[sides[0].scalar() < sides[1].scalar() ? 1 : 0].type, {}, span};
        for (Rvalue& side : sides) side = convert(side, chosen.type);
        for (std::size_t i = 0; i < sides[0].parts.size(); ++i)
            chosen.parts.push_back(b_.select(taken, sides[0].parts[i], sides[1].parts[i]));
        return chosen;
    }
    Rvalue chosen = on_components(sides, DType::boolean, span, [&](Terms side) {
        return select(term(taken), side[0], side[1]);
    });
    // As in C++, so that a choice between two casts is stored as they are.
    if (is_generic_ && sides[0].type == sides[1].type && size_of(sides[0].scalar()) < 4)
        chosen.type = sides[0].type;
    return chosen;
}

Rvalue COperators::construct(const Type& type, Rvalues args, Span span) const {
    Rvalue result{type, {}, span};
    const auto width = static_cast<std::size_t>(type.components());
    for (const Rvalue& arg : args) {
        require_value(arg);
        if (result.parts.size() >= width) {
            source_.fail(arg.span, "{} has only {}", type.name(), count_of(width, "component"));
        }
        std::ranges::copy(parts_as(arg, type.scalar()), std::back_inserter(result.parts));
        for (std::size_t i = 0; i < arg.parts.size(); ++i)
            result.written.push_back(arg.written_as(i));
    }
    if (result.parts.size() < width && result.parts.size() != 1) {
        source_.fail(span, "{} needs {}, not {}", type.name(), count_of(width, "component"),
                     result.parts.size());
    }
    result.parts.resize(width, ir::Value(result.parts[0]));
    return result;
}

std::optional<Rvalue> COperators::call(const Expr& call, Rvalues args) {
    if (const auto type = type_named(call.token.text))
        return type->is_matrix() ? construct_matrix(*type, args, call.span)
                                 : construct(*type, args, call.span);
    if (auto result = call_on_matrices(call, args)) return result;
    std::optional<Rvalue> result = call_builtin(source_, *this, call, args);
    if (result && is_one_of(call.token.text, "pow powf power")) {
        for (const ir::Value exponent : args[1].parts)
            result->written.push_back(Written::power_to(term(exponent)));
    }
    return result;
}

std::vector<std::string> COperators::function_names() const {
    std::vector<std::string> names = function_form_builtin_names();
    std::ranges::move(type_names(), std::back_inserter(names));
    names.insert(names.end(),
                 {"index64", "modf", "clamped", "print", "atomicAdd", "atomicMin", "atomicMax",
                  "transpose", "inverse", "determinant", "outerProduct", "matrixCompMult"});
    return names;
}

Rvalue COperators::position(const Token& name, std::optional<int> axis, Span span) {
    return scalar(launch_value(b_, name.is("size") ? ir::Role::size : ir::Role::index, axis,
                               name.is("index64") ? DType::int64 : DType::int32),
                  span);
}

Rvalue COperators::random(const Expr& call, Rvalues args, Term element) {
    for (const Rvalue& arg : args) {
        if (arg.type.is_scalar() && !is_float(arg.scalar())) continue;
        source_.fail(arg.span, "a seed or a counter must be an integer, but this is {}",
                     arg.type.name());
    }
    const auto draw = call.token.is("random_normal") ? ir::random_normal : ir::random_uniform;
    return scalar(draw(term(args[0].parts[0]), term(args[1].parts[0]), element).value, call.span);
}

Rvalue COperators::input(const Token& name, Given given) {
    const DType type = is_float(given.type) ? real_ : ir::promoted(given.type);
    return scalar(b_.input(b_.add_parameter({name.text, ir::Role::in, type}), 0, type), name.span);
}

DType COperators::variable_type(const Rvalue& x) const {
    return x.is_flexible() ? real_ : ir::promoted(x.scalar());
}

ir::Value COperators::output(const Rvalue& x, ir::Parameter& parameter) {
    parameter.type = x.is_flexible() ? real_ : x.scalar();
    return convert(x, parameter.type).parts[0];
}

}  // namespace fw::lang
