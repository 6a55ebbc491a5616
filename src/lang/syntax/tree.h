// Making a syntax tree, and making sure of one that was handed in.
#pragma once

#include <flopwise/ast.h>

#include <span>

#include "ir/op.h"
#include "lang/syntax/source.h"

namespace fw::lang {

using ast::Declaration;
using ast::Direction;
using ast::Expr;
using ast::Module;
using ast::Rules;
using ast::Statement;
using ast::Token;
using Kind = Expr::Kind;

/// The text stays in the source. `outputs` is as in Options.
Module parse_formula(const Source& source, std::span<const std::string> outputs = {});
Module parse_functions(const Source& source);

/// Throws unless each node has the parts that its kind calls for, as a parser's always do.
void validate(const Module& module);

/// With that span all through.
Expr placed_at(Expr expr, Span span);

/// Fails if it is one of GLSL's names that mean something only where pixels are drawn.
void refuse_if_it_draws(const Source& source, const Token& name);

/// Whether `word` is among the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

/// The operation for `+ - * / % & | ^ << >>`.
ir::Op operation_for(std::string_view symbol);

/// "max" for "np.max".
inline std::string_view unqualified(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

/// Counts the levels of a recursion for a scope, and refuses to go too deep.
class Nesting {
public:
    Nesting(int& depth, const Source& source, Span span);
    ~Nesting() { --depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

private:
    int& depth_;
};

}  // namespace fw::lang
