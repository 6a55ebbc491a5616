#pragma once

#include <optional>

#include "lang/translate/c_operators.h"

namespace fw::lang {

/// A call to a pure built-in of function form: those of builtins.h on each component, and GLSL's
/// geometric, bit-cast and bool-vector functions. Nothing if there is none of that name.
std::optional<Rvalue> call_builtin(const Source& source, COperators& operators, const Expr& call,
                                   std::span<const Rvalue> args);

std::vector<std::string> function_form_builtin_names();

}  // namespace fw::lang
