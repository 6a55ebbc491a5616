// Formulas, with Python's syntax and precedence.
#include <array>

#include "lang/syntax/definitions.h"
#include "lang/syntax/parser.h"
#include "lang/types/type.h"
#include "support/dtype.h"

namespace fw::lang {
namespace {

constexpr std::string_view other_methods =
    "all any argsort astype clip conj conjugate nonzero round searchsorted transpose";
constexpr std::string_view comparisons = "< <= > >= == !=";
constexpr std::array<std::string_view, 2> logical_levels{"or", "and"};
constexpr std::array<std::string_view, 5> arithmetic_levels{"|", "&", "<< >>", "+ -", "* / // % @"};

class FormulaParser : Parser {
public:
    FormulaParser(const Source& source, bool is_definition)
        : Parser(source, tokenize(source, Form::formula)), is_definition_(is_definition) {}

    std::vector<Equation> equations() {
        std::vector<Equation> all;
        for (;;) {
            while (accept(";") || accept("\n")) {
            }
            if (peek().kind == LexemeKind::end) return all;
            if (peek(1).is(",")) {
                add_unpacking(all);
            } else {
                all.push_back(equation());
            }
            if (!peek().is(";") && peek().kind < LexemeKind::line_end) {
                fail_expecting("an operator or the end of the statement");
            }
        }
    }

private:
    static bool is_variable(const Expr& expr) {
        return expr.kind == Kind::name && unqualified(expr.token.text) == expr.token.text;
    }

    Equation equation() {
        if (is_type_name(peek().text) && peek(1).kind == LexemeKind::name && !is_keyword(peek(1))) {
            source_.fail(peek().span,
                         "a formula declares no types, and a function needs a body in "
                         "braces");
        }
        Expr left = expression();
        if (is_one_of(peek().text, "+= -= *= /= //= %= @= **= &= |= <<= >>=") &&
            is_variable(left)) {
            return compound_assignment(std::move(left));
        }
        if (!accept("=")) return {std::nullopt, {}, std::move(left)};

        std::vector<Token> arguments;
        for (const Expr& argument : left.operands) {
            if (is_variable(argument)) arguments.push_back(argument.token);
        }
        if ((!is_variable(left) && left.kind != Kind::call) ||
            arguments.size() != left.operands.size()) {
            source_.fail(left.span, "only a name or f(x) can be assigned; to compare, write '=='");
        }
        return {left.token, std::move(arguments), expression()};
    }

    /// `a, b = b, a` and `m, e = frexp(x)`.
    void add_unpacking(std::vector<Equation>& all) {
        std::vector<Expr> targets;
        std::vector<Expr> values;
        for (std::vector<Expr>* side : {&targets, &values}) {
            if (side == &values) expect("=");
            do side->push_back(expression());
            while (accept(",") && !peek().is("="));
        }
        const Token& function = values[0].token;
        const bool has_items = values.size() == 1 && values[0].kind == Kind::call &&
                               is_defined(function.text) &&
                               definition_of(function.text).gives_tuple;
        const bool is_pair = values.size() == 1 && values[0].kind == Kind::call &&
                             unqualified(values[0].token.text) == "frexp";
        if ((!has_items && (is_pair ? 2 : values.size()) != targets.size()) ||
            !std::ranges::all_of(targets, is_variable))
            source_.fail(targets[0].span,
                         "this needs one name on the left for each value on the right");
        const auto held = [&](std::size_t i) {
            return Expr{Kind::name, {fmt::format("_'{}", i), values[i].span}, values[i].span};
        };
        if (is_pair || has_items) {
            values.assign(targets.size(), Expr(values[0]));
            for (std::size_t i = 0; i < values.size(); ++i)
                values[i] = {Kind::subscript,
                             {"["},
                             values[i].span,
                             {values[i], {Kind::number, {std::to_string(i)}}}};
        }
        for (std::size_t i = 0; i < values.size(); ++i)
            all.push_back({held(i).token, {}, values[i]});
        for (std::size_t i = 0; i < targets.size(); ++i)
            all.push_back({targets[i].token, {}, held(i)});
    }

    Equation compound_assignment(Expr target) {
        const Token name = target.token;
        Lexeme operation = next();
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
        const Lexeme keyword = next();
        Expr condition = binary(logical_levels, [&] { return negation(); });
        expect("else");
        Expr otherwise = expression();
        return node(Kind::conditional, keyword, start, std::move(condition), std::move(value),
                    std::move(otherwise));
    }

    Expr negation() {
        if (!peek().is("not")) return comparison();
        const Nesting level = nest();
        const Lexeme keyword = next();
        return node(Kind::prefix, keyword, keyword.span, negation());
    }

    Expr arithmetic() {
        return binary(arithmetic_levels, [&] { return unary(); });
    }

    Expr comparison() {
        Expr all = arithmetic();
        if (!is_one_of(peek().text, comparisons)) return all;
        const Span start = all.span;
        all = node(Kind::comparison, peek(), start, std::move(all));
        while (is_one_of(peek().text, comparisons)) {
            all.operators.push_back(next());
            all.operands.push_back(arithmetic());
            refuse_slip_of_precedence(all.operands.back());
        }
        all.span = since(start);
        return all;
    }

    /// Python reads x > 0 & y as x > (0 & y), which nobody means.
    void refuse_slip_of_precedence(const Expr& right) const {
        const bool is_bare_mask = right.kind == Kind::chain && is_one_of(right.token.text, "& |") &&
                                  right.span.begin == right.operands[0].span.begin;
        if (!is_bare_mask ||
            (right.operands[0].kind != Kind::number && !is_one_of(peek().text, comparisons)))
            return;
        source_.fail(right.operands[0].span,
                     "'{}' binds tighter than a comparison; put each comparison in parentheses, as "
                     "in (x > 0) & (y != 0), or else the '{}'",
                     right.token.text, right.token.text);
    }

    Expr unary() {
        if (is_one_of(peek().text, "+ - ~")) {
            const Nesting level = nest();
            const Lexeme sign = next();
            return node(Kind::prefix, sign, sign.span, unary());
        }
        Expr base = postfix(primary());
        refuse_foreign_operator();
        if (!peek().is("**")) return base;
        const Nesting level = nest();
        const Span start = base.span;
        const Lexeme operation = next();
        Expr power = node(Kind::chain, operation, start, std::move(base), unary());
        power.operators = {operation};
        return power;
    }

    Expr postfix(Expr operand) {
        if (!peek().is("[") && !peek().is(".")) return operand;
        const Nesting level = nest();
        const Span start = operand.span;
        const Lexeme mark = next();
        if (mark.is(".")) return postfix(attribute(std::move(operand)));
        if (peek().is("]")) fail_expecting("a subscript");
        std::vector<Expr> items = list_until("]", [&] { return subscript(); });
        Expr all = items.size() == 1 ? std::move(items[0])
                                     : Expr{Kind::list, mark, since(mark.span), std::move(items)};
        return postfix(node(Kind::subscript, mark, start, std::move(operand), std::move(all)));
    }

    Expr subscript() {
        const Lexeme& first = peek();
        if (first.is("...")) return node(Kind::name, next(), first.span);
        const auto bound = [&] { return is_one_of(peek().text, ": , ]") ? Expr() : expression(); };
        Expr start = peek().is(":") ? Expr() : expression();
        if (!accept(":")) return start;
        Expr stop = bound();
        Expr step = accept(":") ? bound() : Expr();
        return node(Kind::slice, first, first.span, std::move(start), std::move(stop),
                    std::move(step));
    }

    /// A method is NumPy's function of that name.
    Expr attribute(Expr owner) {
        if (peek().kind != LexemeKind::name) fail_expecting("a name");
        const Span start = owner.span;
        const Lexeme name = next();
        if (name.is("T")) return node(Kind::member, name, start, std::move(owner));
        if (name.is("real") || name.is("imag"))
            return node(Kind::call, {fmt::format("np.{}", name.text), name.span}, start,
                        std::move(owner));
        if (!is_one_of(name.text, formula_reductions) && !is_one_of(name.text, other_methods)) {
            source_.fail(name.span,
                         "a formula has no '.{}'; it has .T, .real, .imag, and the methods {} {}",
                         name.text, "sum prod mean std var min max argmin argmax cumsum cumprod",
                         other_methods);
        }
        expect("(");
        Token function{fmt::format("np.{}", name.text), name.span};
        std::vector<Expr> arguments;
        if (name.is("astype")) {
            function.text = type_argument();
            expect(")");
        } else {
            arguments = list_until(")", [&] { return argument(function); });
        }
        arguments.insert(arguments.begin(), std::move(owner));
        return {Kind::call, std::move(function), since(start), std::move(arguments)};
    }

    /// Python's own types are NumPy's widest.
    std::string type_argument() {
        const Lexeme& first = peek();
        if (first.kind != LexemeKind::name) fail_expecting("a type, such as float32");
        const std::string type(unqualified(qualified_name().text));
        if (type == "float" || type == "int") return type + "64";
        if (type == "bool" || type == "bool_") return "np.bool_";
        if (type == "complex") return "np.complex128";
        if (!dtype_named(type) && !is_one_of(type, "complex64 complex128"))
            source_.fail(since(first.span), "'{}' is not a type, as float32 is", type);
        return "np." + type;
    }

    void refuse_foreign_operator() const {
        const auto refuse = [&](std::string_view symbols, std::string_view advice) {
            if (!is_one_of(peek().text, symbols)) return;
            source_.fail(peek().span, "a formula has no '{}'; {}", peek().text, advice);
        };
        refuse("^", "for a power, write '**', and for bits, bitwise_xor(a, b)");
        refuse("&& ||", "write (a) & (b), or (a) | (b)");
        refuse("!", "write ~(a)");
        refuse("?", "write where(condition, a, b)");
        refuse("[", "pass a list of numbers as an input");
    }

    static bool is_keyword(const Lexeme& token) {
        return is_one_of(token.text, "and or not if else");
    }

    Expr primary() {
        const Lexeme& first = peek();
        if (first.kind == LexemeKind::number) return node(Kind::number, next(), first.span);
        if (accept("(")) {
            Expr inner = expression();
            expect(")");
            inner.span = since(first.span);
            return inner;
        }
        if (first.kind == LexemeKind::text)
            source_.fail(
                first.span,
                "text can only be compared, by == or !=, with a CSV column given to the command");
        if (first.kind != LexemeKind::name || is_keyword(first)) {
            refuse_foreign_operator();
            fail_expecting("a number, a name or '('");
        }
        Token name = qualified_name();
        if (unqualified(name.text) == "add" && peek().is(".") &&
            is_one_of(peek(1).text, "at reduceat")) {
            next();
            name = {fmt::format("np.add.{}", next().text), since(first.span)};
        }
        if (!accept("(")) return node(Kind::name, std::move(name), first.span);

        std::vector<Expr> arguments = list_until(")", [&] { return argument(name); });
        return {Kind::call, std::move(name), since(first.span), std::move(arguments)};
    }

    /// Code pasted from Python keeps its np.max, which is not Python's max.
    Token qualified_name() {
        const Lexeme& first = next();
        if (!is_one_of(first.text, "np numpy math cmath") || !accept(".")) return first;
        if (peek().kind != LexemeKind::name) fail_expecting("a name");
        const Lexeme& name = next();
        return {fmt::format("{}.{}", first.is("numpy") ? "np" : first.text, name.text), name.span};
    }

    Expr argument(const Token& function) {
        const auto value = [&] { return expression(); };
        const bool has_options = is_definition_ || is_defined(function.text);
        const auto option = [&] {
            const bool takes_text =
                has_options || is_one_of(unqualified(function.text), "datetime64 timedelta64");
            if (!takes_text || peek().kind != LexemeKind::text || !is_one_of(peek(1).text, ", )"))
                return value();
            const Lexeme text = next();
            return node(Kind::text, text, text.span);
        };
        const bool reduces =
            has_options || is_one_of(unqualified(function.text), formula_reductions);
        if (!at_keyword_argument()) return reduces && at_tuple() ? tuple(value) : option();
        if (!reduces && unqualified(function.text) != "interp")
            source_.fail(peek().span, "'{}' takes its arguments by position", function.text);
        return keyword_argument(option);
    }

    bool is_definition_;
};

}  // namespace

std::vector<Equation> parse_equations(const Source& source, bool is_definition) {
    return FormulaParser(source, is_definition).equations();
}

Module parse_formula(const Source& source, std::span<const std::string> outputs) {
    return {Rules::formula, {}, {}, {kernel_of(source, parse_equations(source), outputs)}};
}

}  // namespace fw::lang
