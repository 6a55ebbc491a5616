#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "lang/limits.h"
#include "lang/literal.h"
#include "lang/parser.h"
#include "lang/translator.h"
#include "support/text.h"

namespace fw::lang {
namespace {}  // namespace

Operand Translator::translate(const Expr& expr) {
    const Nesting level(depth_, source_, expr.span);
    if (b_.function().insts.size() > most_instructions) {
        source_.fail(expr.span, "with its helpers inlined, the kernel has over {} operations",
                     most_instructions);
    }
    b_.origin = expr.span.origin();
    switch (expr.kind) {
        case Kind::number: return literal(expr.token, false, expr.span);
        case Kind::call: return call(expr);
        case Kind::postfix: return increment(expr);
        case Kind::chain: return chain(expr);
        case Kind::assign: return assign(expr);
        case Kind::conditional: return conditional(expr);
        case Kind::array: return array(expr);
        case Kind::prefix: {
            const Expr& operand = expr.operands[0];
            if (expr.token.is("++") || expr.token.is("--")) return increment(expr);
            if (expr.token.is("-") && operand.kind == Kind::number) {
                return literal(operand.token, true, expr.span);
            }
            return operators_.unary(expr.token, translate(operand), expr.span);
        }
        case Kind::length: {
            const Place place = place_of(expr.operands[0]);
            if (place.type.is_scalar())
                source_.fail(expr.span, "{} has no length()", place.type.name());
            return operators_.scalar(length_of(place).value, expr.span);
        }
        case Kind::text: source_.fail(expr.span, "only print takes text");
        case Kind::name:
            if (auto value = find(expr.token.text) != nullptr ? std::nullopt : predefined(expr)) {
                return std::move(*value);
            }
            [[fallthrough]];
        default: return read(place_of(expr), expr.span);
    }
}

Operand Translator::literal(const Token& token, bool negated, Span span) {
    Literal number = read_literal(source_, token);
    // Without this, the lowest int and long could not be written.
    if (negated && token.is("2147483648")) number.value.type = DType::int32;
    if (negated && token.is("9223372036854775808")) number.value.type = DType::int64;
    Operand value = operators_.scalar(b_.constant(number.value), span);
    if (number.as_double) value.as_double = {b_.number(DType::float64, *number.as_double)};
    return negated ? operators_.unary({TokenKind::symbol, "-", span}, value, span) : value;
}

std::optional<Operand> Translator::predefined(const Expr& name) {
    const auto flexible = [&](double value) {
        return Operand{{DType::float32},
                       {b_.number(DType::float32, value)},
                       name.span,
                       {b_.number(DType::float64, value)}};
    };
    const Token& word = name.token;
    if (word.is("true") || word.is("false")) {
        return operators_.scalar(b_.boolean(word.is("true")), name.span);
    }
    if (word.is("gl_VertexID")) {
        return operators_.scalar(launch_value(b_, ir::Role::index, std::nullopt, DType::int32),
                                 name.span);
    }
    if (word.is("INFINITY")) return flexible(INFINITY);
    if (word.is("NAN")) return flexible(NAN);
    if (word.is("M_PI")) return flexible(std::numbers::pi);
    return std::nullopt;
}

Translator::Place Translator::place_of(const Expr& expr) {
    if (expr.kind == Kind::subscript) return subscript(expr);
    if (expr.kind == Kind::swizzle) return swizzle(expr);
    if (expr.kind != Kind::name) {
        const Operand value = translate(expr);
        if (value.type.is_void()) operators_.require_value(value);
        return hold(value);
    }
    const std::string_view name = expr.token.text;
    if (const Place* place = find(name)) return *place;
    if (const auto value = predefined(expr)) return hold(*value);
    if (name == "pi") source_.fail(expr.span, "unknown name 'pi'; did you mean 'M_PI'?");
    std::vector<std::string> known;
    for (const Frame* visible : {&frames_.back(), &frames_.front()}) {
        for (const Scope& scope : visible->scopes) {
            for (const auto& entry : scope) known.emplace_back(entry.first);
        }
    }
    known.insert(known.end(), {"true", "false", "INFINITY", "NAN", "M_PI"});
    source_.fail(expr.token.span, "unknown name '{}'{}", name, did_you_mean(name, known));
}

Translator::Place Translator::assignable(const Expr& expr) {
    Place place = place_of(expr);
    if (!place.read_only.empty()) {
        source_.fail(expr.span, "'{}' {}, so it cannot be assigned", source_.excerpt(expr.span),
                     place.read_only);
    }
    return place;
}

Operand Translator::chain(const Expr& expr) {
    Operand left = translate(expr.operands[0]);
    for (std::size_t i = 0; i < expr.operators.size(); ++i) {
        const Token& symbol = expr.operators[i];
        const Expr& right = expr.operands[i + 1];
        const Span span{expr.span.begin, std::max(expr.span.begin, right.span.end)};
        if (symbol.is(",")) {
            left = translate(right);
        } else if (symbol.is("&&") || symbol.is("||")) {
            left = short_circuit(symbol, left, right);
        } else {
            left = operators_.binary(symbol, left, translate(right), span);
        }
    }
    left.span = expr.span;
    return left;
}

Operand Translator::short_circuit(const Token& symbol, const Operand& left, const Expr& right) {
    const ir::Value condition = operators_.condition(left);
    ir::Block asks = b_.arm([&] { return ir::Values{operators_.condition(translate(right))}; });
    ir::Block knows = b_.arm([&] { return ir::Values{b_.boolean(symbol.is("||"))}; });
    if (symbol.is("||")) std::swap(asks, knows);
    return operators_.scalar(b_.branch(condition, std::move(asks), std::move(knows))[0], left.span);
}

Operand Translator::conditional(const Expr& expr) {
    const ir::Value condition = operators_.condition(translate(expr.operands[0]));
    // The sides' common type is known only once both are built. So each yields its own value and
    // zeros in the other's place, and they are converted and chosen between after the branch.
    std::array<Operand, 2> sides;
    std::array<ir::Block, 2> arms;
    for (const int i : {0, 1}) {
        arms[i] = b_.arm([&] {
            sides[i] = translate(expr.operands[i + 1]);
            return ir::Values();
        });
    }
    if (!sides[0].type.has_shape_of(sides[1].type)) {
        source_.fail(expr.token.span, "the two sides of '?:' are {} and {}", sides[0].type.name(),
                     sides[1].type.name());
    }
    std::vector<ir::Value*> yielded;
    for (const int i : {0, 1}) {
        for (ir::Values* parts : {&sides[i].parts, &sides[i].as_double}) {
            for (ir::Value& part : *parts) {
                arms[i].yields.push_back(part);
                arms[1 - i].yields.push_back(b_.in_scope(part) ? part
                                                               : b_.number(b_.type_of(part), 0));
                yielded.push_back(&part);
            }
        }
    }
    const ir::Values results = b_.branch(condition, std::move(arms[0]), std::move(arms[1]));
    for (std::size_t i = 0; i < results.size(); ++i) *yielded[i] = results[i];
    if (sides[0].type.is_void()) return sides[0];
    return operators_.on_components(sides, DType::boolean, expr.span, [&](Terms side) {
        return select(operators_.term(condition), side[0], side[1]);
    });
}

Operand Translator::assign(const Expr& expr) {
    const Place place = assignable(expr.operands[0]);
    const Operand value = translate(expr.operands[1]);
    if (expr.token.is("=")) return write(place, value);
    Token symbol = expr.token;
    symbol.text.remove_suffix(1);
    return write(place,
                 operators_.binary(symbol, read(place, expr.operands[0].span), value, expr.span));
}

Operand Translator::increment(const Expr& expr) {
    const Place place = assignable(expr.operands[0]);
    Operand before = read(place, expr.span);
    Token symbol = expr.token;
    symbol.text.remove_suffix(1);
    const Operand one = operators_.scalar(integer(1), expr.span);
    Operand after = write(place, operators_.binary(symbol, before, one, expr.span));
    return expr.kind == Kind::postfix ? before : after;
}

Operand Translator::array(const Expr& expr) {
    const int count = static_cast<int>(expr.operands.size()) - 1;
    Declaration declaration;
    declaration.type = expr.token;
    declaration.lengths = {expr.operands[0]};
    Operand value{type_of(declaration, count), {}, expr.span};
    if (value.type.length() != count) {
        source_.fail(expr.span, "{} needs {}, not {}", value.type.name(),
                     count_of(value.type.length(), "value"), count);
    }
    for (const Expr& item : std::span(expr.operands).subspan(1)) {
        std::ranges::copy(initial_value(item, value.type.element()).parts,
                          std::back_inserter(value.parts));
    }
    return value;
}

}  // namespace fw::lang
