#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lang/lexer.h"

namespace fw::lang {

struct Expr {
    enum class Kind : std::uint8_t {
        none,         ///< Left out, like the length in `float a[]`.
        number,       ///< token
        text,         ///< token, in quotes
        keyword,      ///< token=operands[0], among arguments
        name,         ///< token
        call,         ///< token(operands...); also a constructor or a cast
        prefix,       ///< token operands[0]
        postfix,      ///< operands[0] token
        chain,        ///< operands[0] operators[0] operands[1] ..., all of one precedence
        assign,       ///< operands[0] token operands[1]
        conditional,  ///< operands[0] ? operands[1] : operands[2]
        swizzle,      ///< operands[0].token
        subscript,    ///< operands[0][operands[1]]
        length,       ///< operands[0].length()
        list,         ///< {operands...}, or the axes of a reduction
        array,        ///< token[operands[0]](operands[1]...)
    };

    Kind kind = Kind::none;
    Token token = {};
    Span span = {};
    std::vector<Expr> operands = {};
    std::vector<Token> operators = {};

    explicit operator bool() const { return kind != Kind::none; }
};

using Kind = Expr::Kind;

/// One statement of a formula.
struct Equation {
    /// None for a bare expression.
    std::optional<Token> target;
    /// The x and y of `f(x, y) = ...`.
    std::vector<Token> arguments;
    Expr value;
};

enum class Direction : std::uint8_t { none, in, out, inout };

/// A variable, a parameter or a function's result.
struct Declaration {
    Token type;
    Token name;
    std::vector<Expr> lengths;
    Direction direction = Direction::none;  ///< A uniform is `in`.
    bool is_const = false;
    /// Of `out(sum, axis=0)`: the call sum(axis=0).
    Expr reduction;
    Expr initializer;

    /// Whether it leaves out a length, and so stands for an array of any.
    bool is_whole() const { return !lengths.empty() && !lengths[0]; }
};

struct Statement {
    enum class Kind : std::uint8_t {
        expression,  ///< value;
        declare,     ///< declarations;
        block,       ///< { body... }
        if_,         ///< if (value) body[0] else body[1]
        for_,        ///< for (body[0]; value; step) body[1]; also `while`
        do_,         ///< do body[0] while (value);
        switch_,     ///< switch (value) { body... }
        label,       ///< case value: or default:
        break_,
        continue_,
        return_,  ///< return value;
    };

    Kind kind = Kind::block;
    Token token = {};
    Expr value = {};
    Expr step = {};
    std::vector<Declaration> declarations = {};
    std::vector<Statement> body = {};
};

struct Definition {
    Declaration result;  ///< Holds the function's name.
    std::vector<Declaration> parameters;
    std::vector<Statement> body;
    Token closing_brace;

    std::string_view name() const { return result.name.text; }
    bool is_void() const { return result.type.is("void"); }
};

/// A text in function form.
struct Unit {
    std::vector<Declaration> globals;
    std::vector<Definition> functions;
};

std::vector<Equation> parse_formula(const Source& source);
Unit parse_functions(const Source& source);

}  // namespace fw::lang
