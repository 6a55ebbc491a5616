// A formula declares nothing: how it uses each name says what that name is.
#pragma once

#include <optional>

#include "lang/syntax/tree.h"

namespace fw::lang {

constexpr std::string_view formula_reductions =
    "sum prod mean std var min max amin amax argmin argmax cumsum cumprod";
/// These need no prefix, and are not inputs.
constexpr std::string_view formula_constants = "pi inf nan True False None ...";

/// One statement of a formula.
struct Equation {
    /// None for a bare expression.
    std::optional<Token> target;
    /// The x and y of `f(x, y) = ...`.
    std::vector<Token> arguments;
    Expr value;
};

/// Any function within a definition takes text and keywords.
std::vector<Equation> parse_equations(const Source& source, bool is_definition = false);

/// The function that has the formula's inputs and outputs.
ast::Function kernel_of(const Source& source, std::vector<Equation> equations,
                        std::span<const std::string> outputs);

/// The bare constants that it reads, which a user may have meant for inputs.
std::vector<std::string> constants_in(const ast::Function& kernel);

}  // namespace fw::lang
