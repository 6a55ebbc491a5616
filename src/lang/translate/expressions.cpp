#include <algorithm>
#include <array>

#include "lang/syntax/limits.h"
#include "lang/translate/python.h"
#include "support/text.h"

namespace fw::lang {

Rvalue Translator::translate(const Expr& expr) {
    const Nesting level(depth_, source_, expr.span);
    if (b_.function().insts.size() > most_instructions) {
        source_.fail(expr.span, "with its helpers inlined, the kernel has over {} operations",
                     most_instructions);
    }
    b_.origin = origin_of(expr.span);
    if (auto value = python_ ? python_->translate(expr) : std::nullopt) return std::move(*value);
    switch (expr.kind) {
        case Kind::number: return operators_->literal(expr.token, false, expr.span);
        case Kind::call: return call(expr);
        case Kind::postfix: return increment(expr);
        case Kind::chain:
            if (numpy_ != nullptr && std::ranges::count(expr.operators, "@", &Token::text) > 0)
                return on_whole_arrays(expr.span, [&] { return chain(expr); });
            return chain(expr);
        case Kind::comparison: return comparisons(expr);
        case Kind::assign: return assign(expr);
        case Kind::conditional: return conditional(expr);
        case Kind::array: return array(expr);
        case Kind::prefix: {
            const Expr& operand = expr.operands[0];
            if (expr.token.is("++") || expr.token.is("--")) return increment(expr);
            if (expr.token.is("-") && operand.kind == Kind::number) {
                return operators_->literal(operand.token, true, expr.span);
            }
            const Rvalue value = translate(operand);
            b_.origin = origin_of(expr.token.span);
            return operators_->unary(expr.token, value, expr.span);
        }
        case Kind::length: {
            const Place place = place_of(expr.operands[0]);
            if (place.type.is_scalar() || place.type.is_struct())
                source_.fail(expr.span, "{} has no length()", place.type.name());
            return operators_->scalar(length_of(place).value, expr.span);
        }
        case Kind::text: source_.fail(expr.span, "only print takes text");
        case Kind::name:
            if (auto value = find(expr.token.text) ? std::nullopt : operators_->constant(expr))
                return std::move(*value);
            return read(place_of(expr), expr.span);
        case Kind::member:
            if (is_declared(expr) || !expr.token.is("T")) return read(place_of(expr), expr.span);
            return transposed(expr.operands[0], expr.span);
        case Kind::subscript:
            if (is_declared(expr)) return read(place_of(expr), expr.span);
            return on_whole_arrays(expr.span, [&] { return subscripted(expr); });
        default: source_.fail(expr.span, "expected one value here");
    }
}

Translator::Place Translator::place_of(const Expr& expr) {
    if (expr.kind == Kind::subscript) return subscript(expr);
    if (expr.kind == Kind::member) return swizzle(expr);
    if (expr.kind != Kind::name) {
        const Rvalue value = translate(expr);
        if (value.type.is_void()) operators_->require_value(value);
        return hold(value);
    }
    const std::string_view name = expr.token.text;
    if (const Place* place = find(name)) return *place;
    if (const auto value = operators_->constant(expr)) return hold(*value);
    if (c_ != nullptr) refuse_if_it_draws(source_, expr.token);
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

Rvalue Translator::chain(const Expr& expr) {
    Rvalue left = translate(expr.operands[0]);
    for (std::size_t i = 0; i < expr.operators.size(); ++i) {
        const Token& symbol = expr.operators[i];
        const Expr& right = expr.operands[i + 1];
        const Span span{expr.span.begin, std::max(expr.span.begin, right.span.end)};
        if (symbol.is(",")) {
            left = translate(right);
        } else if (symbol.is("@") && numpy_ != nullptr) {
            left = product(left, right, span);
        } else if (symbol.is("&&") || symbol.is("||")) {
            left = short_circuit(symbol, left, right);
        } else if (symbol.is("and") || symbol.is("or")) {
            // They give one of their operands, as Python's do.
            const auto same = [&] { return left; };
            const auto other = [&] { return translate(right); };
            left = symbol.is("and") ? operators_->choose(left, other, same, span)
                                    : operators_->choose(left, same, other, span);
        } else {
            left = operators_->binary(symbol, left, translate(right), span);
        }
    }
    left.span = expr.span;
    return left;
}

Rvalue Translator::short_circuit(const Token& symbol, const Rvalue& left, const Expr& right) {
    const ir::Value condition = operators_->condition(left);
    ir::Block asks = b_.arm([&] { return ir::Values{operators_->condition(translate(right))}; });
    ir::Block knows = b_.arm([&] { return ir::Values{b_.boolean(symbol.is("||"))}; });
    if (symbol.is("||")) std::swap(asks, knows);
    return operators_->scalar(b_.branch(condition, std::move(asks), std::move(knows))[0],
                              left.span);
}

Rvalue Translator::comparisons(const Expr& expr) {
    Rvalue left = translate(expr.operands[0]);
    std::optional<Rvalue> all;
    for (std::size_t i = 0; i < expr.operators.size(); ++i) {
        Rvalue right = translate(expr.operands[i + 1]);
        const Rvalue holds = operators_->binary(expr.operators[i], left, right, expr.span);
        all =
            all ? operators_->binary({"&", expr.operators[i].span}, *all, holds, expr.span) : holds;
        left = std::move(right);
    }
    return *all;
}

Rvalue Translator::conditional(const Expr& expr) {
    Rvalue chosen = operators_->choose(
        translate(expr.operands[0]), [&] { return translate(expr.operands[1]); },
        [&] { return translate(expr.operands[2]); }, expr.token.span);
    chosen.span = expr.span;
    return chosen;
}

/// What one statement reads of a whole array on its way to writing there may have to be atomic.
ir::Flags Translator::flags_for_update(const Place& place) const {
    ir::Flags flags = b_.flags;
    flags.updates = flags.updates || place.array;
    return flags;
}

Rvalue Translator::assign(const Expr& expr) {
    const Place place = assignable(expr.operands[0]);
    const ir::FlagScope flags(b_, flags_for_update(place));
    const Rvalue value = translate(expr.operands[1]);
    if (expr.token.is("=")) return write(place, value);
    Token symbol = expr.token;
    symbol.text.pop_back();
    return write(place,
                 operators_->binary(symbol, read(place, expr.operands[0].span), value, expr.span));
}

Rvalue Translator::increment(const Expr& expr) {
    const Place place = assignable(expr.operands[0]);
    const ir::FlagScope flags(b_, flags_for_update(place));
    Rvalue before = read(place, expr.span);
    Token symbol = expr.token;
    symbol.text.pop_back();
    const Rvalue one = operators_->literal({"1"}, false, expr.span);
    Rvalue after = write(place, operators_->binary(symbol, before, one, expr.span));
    return expr.kind == Kind::postfix ? before : after;
}

Rvalue Translator::array(const Expr& expr) {
    const int count = static_cast<int>(expr.operands.size()) - 1;
    Declaration declaration;
    declaration.type = expr.token;
    declaration.lengths = {expr.operands[0]};
    Rvalue value{type_of(declaration, count), {}, expr.span};
    if (value.type.length() != count) {
        source_.fail(expr.span, "{} needs {}, not {}", value.type.name(),
                     count_of(value.type.length(), "value"), count);
    }
    std::vector<Rvalue> items;
    for (const Expr& item : std::span(expr.operands).subspan(1))
        items.push_back(initial_value(item, value.type.element()));
    return assembled(value.type, items, expr.span);
}

}  // namespace fw::lang
