// Formulas, with Python's syntax and precedence.
#include <array>

#include "lang/parser.h"
#include "lang/reduction_options.h"
#include "lang/types.h"

namespace fw::lang {
namespace {

constexpr std::array<std::string_view, 2> logical_levels{"or", "and"};
constexpr std::array<std::string_view, 5> arithmetic_levels{"< <= > >= == !=", "|", "&", "+ -",
                                                            "* / // %"};

class FormulaParser : Parser {
public:
    explicit FormulaParser(const Source& source)
        : Parser(source, tokenize(source, Form::formula)) {}

    std::vector<Equation> equations() {
        std::vector<Equation> all;
        for (;;) {
            while (accept(";") || accept("\n")) {
            }
            if (peek().kind == TokenKind::end) return all;
            all.push_back(equation());
            if (!peek().is(";") && peek().kind < TokenKind::line_end) {
                fail_expecting("an operator or the end of the statement");
            }
        }
    }

private:
    Equation equation() {
        if (is_type_name(peek().text) && peek(1).kind == TokenKind::name && !is_keyword(peek(1))) {
            source_.fail(peek().span,
                         "a formula declares no types, and a function needs a body in "
                         "braces");
        }
        Expr left = expression();
        if (is_one_of(peek().text, "+= -= *= /= //= %= **= &= |=") && left.kind == Kind::name) {
            return compound_assignment(std::move(left));
        }
        if (!accept("=")) return {std::nullopt, {}, std::move(left)};

        std::vector<Token> arguments;
        for (const Expr& argument : left.operands) {
            if (argument.kind == Kind::name) arguments.push_back(argument.token);
        }
        if ((left.kind != Kind::name && left.kind != Kind::call) ||
            arguments.size() != left.operands.size()) {
            source_.fail(left.span, "only a name or f(x) can be assigned; to compare, write '=='");
        }
        return {left.token, std::move(arguments), expression()};
    }

    Equation compound_assignment(Expr target) {
        const Token name = target.token;
        Token operation = next();
        operation.text.remove_suffix(1);
        Expr operand = expression();
        Expr value = node(Kind::chain, operation, name.span, std::move(target), std::move(operand));
        value.operators = {operation};
        return {name, {}, std::move(value)};
    }

    Expr expression() {
        const Nesting level = nest();
        Expr value = binary(logical_levels, [&] { return negation(); });
        if (!peek().is("if")) return value;
        const Span start = value.span;
        const Token keyword = next();
        Expr condition = binary(logical_levels, [&] { return negation(); });
        expect("else");
        Expr otherwise = expression();
        return node(Kind::conditional, keyword, start, std::move(condition), std::move(value),
                    std::move(otherwise));
    }

    Expr negation() {
        if (!peek().is("not")) return binary(arithmetic_levels, [&] { return unary(); });
        const Nesting level = nest();
        const Token keyword = next();
        return node(Kind::prefix, keyword, keyword.span, negation());
    }

    Expr unary() {
        if (is_one_of(peek().text, "+ - ~")) {
            const Nesting level = nest();
            const Token sign = next();
            return node(Kind::prefix, sign, sign.span, unary());
        }
        Expr base = primary();
        refuse_foreign_operator();
        if (!peek().is("**")) return base;
        const Nesting level = nest();
        const Span start = base.span;
        const Token operation = next();
        Expr power = node(Kind::chain, operation, start, std::move(base), unary());
        power.operators = {operation};
        return power;
    }

    void refuse_foreign_operator() const {
        const auto refuse = [&](std::string_view symbols, std::string_view advice) {
            if (!is_one_of(peek().text, symbols)) return;
            source_.fail(peek().span, "a formula has no '{}'; {}", peek().text, advice);
        };
        refuse("^", "for a power, write '**'");
        refuse("&& ||", "write (a) & (b), or (a) | (b)");
        refuse("!", "write ~(a)");
        refuse("?", "write where(condition, a, b)");
        refuse("<< >>", "exact integer work needs the function form");
        refuse("[", "it says what happens to one element");
    }

    static bool is_keyword(const Token& token) {
        return is_one_of(token.text, "and or not if else");
    }

    Expr primary() {
        const Token& first = peek();
        if (first.kind == TokenKind::number) return node(Kind::number, next(), first.span);
        if (accept("(")) {
            Expr inner = expression();
            expect(")");
            inner.span = since(first.span);
            return inner;
        }
        if (first.kind == TokenKind::text)
            source_.fail(
                first.span,
                "text can only be compared, by == or !=, with a CSV column given to the command");
        if (first.kind != TokenKind::name || is_keyword(first)) {
            refuse_foreign_operator();
            fail_expecting("a number, a name or '('");
        }
        // Code pasted from Python keeps its np.sin.
        if (is_one_of(first.text, "np numpy math") && peek(1).is(".")) {
            next();
            next();
            if (peek().kind != TokenKind::name) fail_expecting("a name");
        }
        const Token name = next();
        if (!accept("(")) return node(Kind::name, name, first.span);

        std::vector<Expr> arguments = list_until(")", [&] { return argument(name); });

        return {Kind::call, name, since(first.span), std::move(arguments)};
    }

    Expr argument(const Token& function) {
        if (!at_keyword_argument()) return expression();
        if (!is_one_of(function.text, formula_reductions))
            source_.fail(peek().span, "'{}' takes its arguments by position", function.text);
        return keyword_argument([&] { return expression(); });
    }
};

}  // namespace

std::vector<Equation> parse_formula(const Source& source) {
    return FormulaParser(source).equations();
}

}  // namespace fw::lang
