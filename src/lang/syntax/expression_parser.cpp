#include "lang/syntax/expression_parser.h"

#include <array>

#include "lang/types/type.h"

namespace fw::lang {
namespace {

constexpr std::array<std::string_view, 1> comma_level{","};
constexpr std::array<std::string_view, 11> c_levels{
    "||", "^^", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};
constexpr std::string_view keywords =
    "if else for while do switch case default break continue return const in out inout uniform "
    "void true false struct";

}  // namespace

Expr ExpressionParser::expression() {
    return binary(comma_level, [&] { return assignment(); });
}

Expr ExpressionParser::assignment() {
    const Nesting level = nest();
    Expr left = binary(c_levels, [&] { return unary(); });
    const Span start = left.span;
    if (peek().is("?")) {
        const Lexeme mark = next();
        Expr if_true = expression();
        expect(":");
        return node(Kind::conditional, mark, start, std::move(left), std::move(if_true),
                    assignment());
    }
    if (!is_one_of(peek().text, "= += -= *= /= %= <<= >>= &= |= ^=")) return left;
    const Lexeme operation = next();
    return node(Kind::assign, operation, start, std::move(left), assignment());
}

Expr ExpressionParser::initializer() {
    if (!peek().is("{")) return assignment();
    const Nesting level = nest();
    const Lexeme brace = next();
    std::vector<Expr> items = list_until("}", [&] { return initializer(); });
    return {Kind::list, brace, since(brace.span), std::move(items)};
}

bool ExpressionParser::at_type(std::size_t ahead) const {
    return is_type_name(peek(ahead).text) || peek(ahead).is("unsigned") ||
           struct_names_.contains(peek(ahead).text);
}

Lexeme ExpressionParser::type_name() {
    Lexeme type = next();
    const bool is_unsigned = type.is("unsigned");
    if (!is_unsigned && !type.is("long")) return type;
    bool is_long = type.is("long");
    while (accept("long")) is_long = true;
    accept("int");
    type.text = is_long ? (is_unsigned ? "ulong" : "long") : "uint";
    type.span = since(type.span);
    return type;
}

void ExpressionParser::array_lengths(std::vector<Expr>& lengths) {
    while (peek().is("[")) {
        const Lexeme bracket = next();
        lengths.push_back(peek().is("]") ? Expr{.span = bracket.span} : assignment());
        expect("]");
    }
}

const Lexeme& ExpressionParser::identifier() {
    if (is_one_of(peek().text, keywords) || at_type()) {
        source_.fail(peek().span, "expected a name, but '{}' is a reserved word", peek().text);
    }
    if (peek().kind != LexemeKind::name) fail_expecting("a name");
    return next();
}

bool ExpressionParser::at_cast() const {
    std::size_t words = 0;
    while (at_type(words + 1)) ++words;
    return peek().is("(") && words > 0 && peek(words + 1).is(")");
}

Expr ExpressionParser::unary() {
    const Lexeme& first = peek();
    if (is_one_of(first.text, "+ - ! ~ ++ --")) {
        const Nesting level = nest();
        next();
        return node(Kind::prefix, first, first.span, unary());
    }
    if (at_cast()) {
        const Nesting level = nest();
        next();
        const Lexeme type = type_name();
        expect(")");
        return node(Kind::call, type, first.span, unary());
    }
    Expr operand = postfix(primary());
    if (peek().is("**")) source_.fail(peek().span, "function form has no '**'; write pow(x, y)");
    return operand;
}

Expr ExpressionParser::postfix(Expr operand) {
    if (!is_one_of(peek().text, "[ . ++ --")) return operand;
    const Nesting level = nest();
    const Span start = operand.span;
    const Lexeme mark = next();
    if (mark.is("[")) {
        Expr index = expression();
        expect("]");
        return postfix(node(Kind::subscript, mark, start, std::move(operand), std::move(index)));
    }
    if (!mark.is(".")) return postfix(node(Kind::postfix, mark, start, std::move(operand)));
    if (peek().kind != LexemeKind::name) fail_expecting("a name");
    const Lexeme member = next();
    const bool is_length = member.is("length") && accept("(");
    if (is_length) expect(")");
    return postfix(
        node(is_length ? Kind::length : Kind::member, member, start, std::move(operand)));
}

Expr ExpressionParser::primary() {
    const Lexeme& first = peek();
    if (first.kind == LexemeKind::number) return node(Kind::number, next(), first.span);
    if (first.kind == LexemeKind::text) return node(Kind::text, next(), first.span);
    if (first.is("true") || first.is("false")) return node(Kind::name, next(), first.span);
    if (accept("(")) {
        Expr inner = expression();
        expect(")");
        inner.span = since(first.span);
        return inner;
    }
    if (first.kind != LexemeKind::name || is_one_of(first.text, keywords)) {
        fail_expecting("an expression");
    }
    const bool constructs = at_type();
    Expr expr{Kind::call, constructs ? type_name() : Lexeme(next())};
    if (!constructs && !peek().is("(")) return node(Kind::name, first, first.span);
    if (constructs) array_lengths(expr.operands);
    if (expr.operands.size() > 1) {
        source_.fail(since(first.span), "give an array of arrays its values in braces");
    }
    if (!expr.operands.empty()) expr.kind = Kind::array;
    expect("(");
    for (Expr& argument : list_until(")", [&] { return assignment(); })) {
        expr.operands.push_back(std::move(argument));
    }
    expr.span = since(first.span);
    return expr;
}

}  // namespace fw::lang
