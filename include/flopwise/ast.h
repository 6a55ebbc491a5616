// The syntax tree that every kernel becomes, whether it was text, a lambda or another language's
// function. A binding only converts syntax to this; types and meaning are flopwise's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fw::ast {

/// A stretch of Module::text, in bytes. Errors point at it.
struct Span {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
};

// NOLINTBEGIN(readability-redundant-member-init): they may be left out

/// A name, an operator or a number, as it is spelt.
struct Token {
    std::string text = {};
    Span span = {};

    bool is(std::string_view spelling) const { return text == spelling; }
};

struct Expr {
    enum class Kind : std::uint8_t {
        none,         ///< Left out, like the length in `float a[]`.
        number,       ///< token
        text,         ///< token, in quotes
        keyword,      ///< token=operands[0]
        name,         ///< token, which may start with "np.", "math.", "cmath." or "builtins."
        call,         ///< token(operands...), likewise; also a constructor or a cast
        prefix,       ///< token operands[0]
        postfix,      ///< operands[0] token
        chain,        ///< operands[0] operators[0] operands[1] ..., from left to right
        comparison,   ///< The same, as Python's a < b < c
        assign,       ///< operands[0] token operands[1]
        conditional,  ///< operands[0] ? operands[1] : operands[2]
        member,       ///< operands[0].token
        subscript,    ///< operands[0][operands[1]], where that may be a list
        length,       ///< operands[0].length()
        list,         ///< {operands...}, or a tuple of axes or subscripts
        array,        ///< token[operands[0]](operands[1]...)
        slice,        ///< operands[0]:operands[1]:operands[2], any of which may be left out
    };

    Kind kind = Kind::none;
    Token token = {};
    Span span = {};
    std::vector<Expr> operands = {};
    std::vector<Token> operators = {};

    explicit operator bool() const { return kind != Kind::none; }
};

enum class Direction : std::uint8_t { none, in, out, inout };

/// A variable, a parameter or a function's result.
struct Declaration {
    /// If it is empty, it is inferred. A parameter's comes from each call; under C's rules it may
    /// be a field such as "p.mass", a whole array or an inout. A constant is then just a name for
    /// its value, and may hide an earlier one. A variable is as wide as anything that is assigned
    /// to it.
    Token type = {};
    Token name = {};
    std::vector<Expr> lengths = {};
    Direction direction = Direction::none;  ///< A uniform is `in`.
    bool is_const = false;
    /// Of `out(sum, axis=0)`: the call sum(axis=0).
    Expr reduction = {};
    Expr initializer = {};
    /// Exported code takes it by value.
    bool is_uniform = false;

    bool is_inferred() const { return type.text.empty(); }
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
        each,        ///< Python's for step in value: body[0]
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

struct Function {
    /// Holds the function's name. Under Python's rules no function declares a type. Otherwise only
    /// the kernel's may be inferred, and then its parameters' must be too, and it has `outputs` in
    /// place of `return`.
    Declaration result = {};
    std::vector<Declaration> parameters = {};
    std::vector<Statement> body = {};
    /// Each is a keyword, name=value, whose value is taken at the end of the body.
    std::vector<Expr> outputs = {};
    /// Where the body ends.
    Span end = {};

    std::string_view name() const { return result.name.text; }
    bool is_void() const { return result.type.is("void"); }
};

struct Struct {
    Token name = {};
    std::vector<Declaration> fields = {};
};

/// A stretch of Module::text that was taken from a file, up to where the next one begins.
struct Excerpt {
    std::uint32_t begin = 0;
    std::string file = {};
    std::uint32_t first_line = 1;
};

/// Whose operators, literals and types a module has. docs/language.md describes them.
enum class Rules : std::uint8_t {
    c,        ///< GLSL's and C's, as in function form and lambdas.
    formula,  ///< Python's operators, NumPy's floats, and exact integers.
    numpy,    ///< NumPy 2's result types to the letter: narrow integers wrap, and so do casts.
    python,   ///< A formula's, with Python's variables, tuples and calls.
};

struct Module {
    Rules rules = Rules::c;
    /// What the spans refer to, if there is any.
    std::string text = {};
    std::vector<Declaration> globals = {};
    /// The kernel is `main`, or else the last, unless Options::entry names one.
    std::vector<Function> functions = {};
    std::vector<Struct> structs = {};
    /// In order. With none, errors call the text by Options::name.
    std::vector<Excerpt> excerpts = {};
};

// NOLINTEND(readability-redundant-member-init)

}  // namespace fw::ast
