// The condition of an #if.
#include "ir/evaluate.h"
#include "lang/syntax/expression_parser.h"
#include "lang/syntax/literal.h"

namespace fw::lang {
namespace {

class Condition : ExpressionParser {
public:
    Condition(const Source& source, std::vector<Lexeme> tokens)
        : ExpressionParser(source, std::move(tokens)) {}

    bool holds() {
        const Expr all = assignment();
        if (peek().kind != LexemeKind::end) fail_expecting("an operator or the end of the line");
        return value_of(all) != 0;
    }

private:
    static std::int64_t applied(ir::Op op, std::int64_t a, std::int64_t b) {
        return static_cast<std::int64_t>(
            ir::evaluate(op, DType::int64, DType::int64,
                         {static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b), 0}));
    }

    static bool compared(std::string_view symbol, std::int64_t a, std::int64_t b) {
        if (symbol == "&&") return a != 0 && b != 0;
        if (symbol == "||") return a != 0 || b != 0;
        return is_one_of(symbol, a < b ? "< <= !=" : (a > b ? "> >= !=" : "<= >= =="));
    }

    std::int64_t binary_value(const Token& symbol, std::int64_t a, std::int64_t b) const {
        if (is_one_of(symbol.text, "&& || < <= > >= == !="))
            return compared(symbol.text, a, b) ? 1 : 0;
        if (is_one_of(symbol.text, "^^ ,"))
            source_.fail(symbol.span, "#if has no '{}'", symbol.text);
        return applied(operation_for(symbol.text), a, b);
    }

    std::int64_t value_of(const Expr& expr) const {
        const std::vector<Expr>& operands = expr.operands;
        if (expr.kind == Kind::name) return expr.token.is("true") ? 1 : 0;
        if (expr.kind == Kind::number) {
            const Scalar number = read_literal(source_, expr.token).value;
            if (is_integer(number.type)) return number.as_signed();
        } else if (expr.kind == Kind::conditional) {
            return value_of(operands[value_of(operands[0]) != 0 ? 1 : 2]);
        } else if (expr.kind == Kind::prefix && is_one_of(expr.token.text, "+ - ! ~")) {
            const std::int64_t x = value_of(operands[0]);
            return expr.token.is("~")
                       ? ~x
                       : binary_value({expr.token.is("!") ? "==" : expr.token.text}, 0, x);
        } else if (expr.kind == Kind::chain) {
            std::int64_t value = value_of(operands[0]);
            for (std::size_t i = 1; i < operands.size(); ++i)
                value = binary_value(expr.operators[i - 1], value, value_of(operands[i]));
            return value;
        }
        source_.fail(expr.span, "#if takes only integers, macros, defined(NAME) and C's operators");
    }
};

}  // namespace

bool evaluate_condition(const Source& source, std::vector<Lexeme> tokens) {
    return Condition(source, std::move(tokens)).holds();
}

}  // namespace fw::lang
