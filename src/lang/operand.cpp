#include "lang/operand.h"

#include <algorithm>
#include <array>

#include "ir/storage.h"
#include "lang/parser.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;

}  // namespace

ir::Values Operators::parts_as(const Operand& x, DType type) const {
    ir::Values parts = x.is_flexible() && type == DType::float64 ? x.as_double : x.parts;
    if (type == x.type.scalar) return parts;
    for (ir::Value& part : parts) part = ir::narrow(b_, part, type);
    return parts;
}

Operand Operators::convert(const Operand& x, const Type& type) const {
    if (!x.type.has_shape_of(type)) {
        const bool can_spread = x.type.is_scalar() && !type.is_array();
        source_.fail(x.span, "expected {}, but this is {}{}", type.name(), x.type.name(),
                     can_spread ? fmt::format("; write {}(...) around it", type.name()) : "");
    }
    return {type, parts_as(x, type.scalar), x.span};
}

ir::Value Operators::condition(const Operand& x) const {
    if (!x.type.is_scalar()) {
        source_.fail(x.span, "a condition must be one value, but this is {}{}", x.type.name(),
                     x.type.width > 1 ? "; use any() or all()" : "");
    }
    return b_.convert(x.parts[0], DType::boolean);
}

std::int64_t Operators::constant_integer(const Operand& x, std::string_view what) const {
    const bool is_whole = x.type.is_scalar() && is_integer(x.type.scalar);
    const auto value = is_whole ? b_.known(x.parts[0]) : std::nullopt;
    if (!value) source_.fail(x.span, "{} must be a constant integer", what);
    return value->as_signed();
}

void Operators::require_value(const Operand& x) const {
    if (x.type.is_void()) source_.fail(x.span, "this has no value: the function returns void");
    if (x.type.is_array()) {
        source_.fail(x.span, "this is an array ({}); choose an element with []", x.type.name());
    }
}

Operand Operators::on_vectors(std::span<const Operand> args, DType least, Span span,
                              VectorFunction compute) const {
    DType common = least;
    const Operand* widest = args.data();
    bool is_flexible = true;
    for (const Operand& arg : args) {
        require_value(arg);
        if (arg.type.width > 1 && widest->type.width > 1 && arg.type.width != widest->type.width) {
            source_.fail(span, "{} and {} have different numbers of components",
                         widest->type.name(), arg.type.name());
        }
        if (arg.type.width > 1) widest = &arg;
        if (arg.type.scalar != DType::boolean) common = common_type(common, arg.type.scalar);
        if (is_float(arg.type.scalar) && !arg.is_flexible()) is_flexible = false;
    }
    const auto compute_in = [&](DType type) {
        std::vector<std::vector<Term>> vectors;
        for (const Operand& arg : args) {
            vectors.emplace_back();
            for (const ir::Value part : parts_as(arg, type)) vectors.back().push_back(term(part));
            vectors.back().resize(widest->type.width, vectors.back()[0]);
        }
        ir::Values parts;
        for (const Term& part : compute(vectors)) parts.push_back(part.value);
        return parts;
    };
    Operand result{{}, compute_in(common), span};
    result.type = {b_.type_of(result.parts[0]), static_cast<int>(result.parts.size())};
    if (is_flexible && common == DType::float32 && result.type.scalar == common) {
        result.as_double = compute_in(DType::float64);
    }
    return result;
}

Operand Operators::on_components(std::span<const Operand> args, DType least, Span span,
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

void Operators::require_integer(const Token& symbol, const Operand& x) const {
    if (!is_float(x.type.scalar)) return;
    std::string_view advice;
    if (symbol.is("%")) advice = "; for floats use fmod(x, y) or mod(x, y)";
    if (symbol.is("^")) advice = "; for a power use pow(x, y)";
    source_.fail(x.span, "'{}' needs integers, but this is {}{}", symbol.text, x.type.name(),
                 advice);
}

Operand Operators::unary(const Token& symbol, const Operand& x, Span span) const {
    if (symbol.is("!")) return scalar((~term(condition(x))).value, span);
    if (symbol.is("~")) require_integer(symbol, x);
    return on_components({&x, 1}, DType::int32, span, [&](Terms a) {
        return symbol.is("~") ? ~a[0] : (symbol.is("-") ? -a[0] : a[0]);
    });
}

Operand Operators::binary(const Token& symbol, const Operand& left, const Operand& right,
                          Span span) const {
    b_.origin = symbol.span.origin();
    const std::array both{left, right};
    if (symbol.is("^^"))
        return scalar((term(condition(left)) != term(condition(right))).value, span);
    if (is_one_of(symbol.text, "< <= > >= == !=")) return comparison(symbol, both, span);
    if (!is_one_of(symbol.text, "+ - * /")) {
        for (const Operand& side : both) require_integer(symbol, side);
    }
    if (symbol.is("<<") || symbol.is(">>")) return shift(symbol, left, right, span);
    const Op op = operation_for(symbol.text);
    const DType least = info(op).domain == ir::Domain::logical ? DType::boolean : DType::int32;
    return on_components(both, least, span, [&](Terms a) { return apply(op, a[0], a[1]); });
}

Operand Operators::comparison(const Token& symbol, std::span<const Operand> both, Span span) const {
    const bool is_equality = symbol.is("==") || symbol.is("!=");
    if (!is_equality && (both[0].type.width > 1 || both[1].type.width > 1)) {
        source_.fail(symbol.span, "'{}' does not compare vectors; use lessThan() or its like",
                     symbol.text);
    }
    const Operand each = on_components(both, DType::int32, span, [&](Terms a) {
        return compare(symbol.text, a[0], a[1]).value_or(a[0]);
    });
    ir::Value whole = each.parts[0];
    for (const ir::Value part : each.parts) {
        whole = b_.apply(symbol.is("!=") ? Op::bit_or : Op::bit_and, {whole, part});
    }
    return scalar(whole, span);
}

Operand Operators::shift(const Token& symbol, const Operand& x, const Operand& count,
                         Span span) const {
    require_value(count);
    const DType type = common_type(x.type.scalar, DType::int32);
    Operand limited = count;
    limited.type.scalar = type;
    for (ir::Value& part : limited.parts) part = shift_count(term(part), type).value;
    const Op op = operation_for(symbol.text);
    return on_components(std::array{x, limited}, type, span,
                         [&](Terms a) { return apply(op, a[0], a[1]); });
}

Operand Operators::construct(const Type& type, std::span<const Operand> args, Span span) const {
    Operand result{type, {}, span};
    const auto width = static_cast<std::size_t>(type.width);
    for (const Operand& arg : args) {
        require_value(arg);
        if (result.parts.size() >= width) {
            source_.fail(arg.span, "{} has only {}", type.name(), count_of(width, "component"));
        }
        std::ranges::copy(parts_as(arg, type.scalar), std::back_inserter(result.parts));
    }
    if (result.parts.size() < width && result.parts.size() != 1) {
        source_.fail(span, "{} needs {}, not {}", type.name(), count_of(width, "component"),
                     result.parts.size());
    }
    result.parts.resize(width, ir::Value(result.parts[0]));
    return result;
}

}  // namespace fw::lang
