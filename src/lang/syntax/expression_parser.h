#pragma once

#include <set>

#include "lang/syntax/parser.h"

namespace fw::lang {

/// Expressions of function form, with C's precedence.
class ExpressionParser : protected Parser {
protected:
    using Parser::Parser;

    /// Includes the comma operator.
    Expr expression();
    Expr assignment();
    /// An expression, or a list in braces.
    Expr initializer();

    bool at_type(std::size_t ahead = 0) const;
    /// Takes a type's name, and gives `unsigned long long` and its like their one-word names.
    Lexeme type_name();
    /// Takes any number of `[length]` and `[]`.
    void array_lengths(std::vector<Expr>& lengths);
    const Lexeme& identifier();

    /// Those declared so far.
    std::set<std::string, std::less<>> struct_names_;

private:
    Expr unary();
    Expr postfix(Expr operand);
    Expr primary();
    bool at_cast() const;
};

}  // namespace fw::lang
