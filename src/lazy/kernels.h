// Recipes become a formula under NumPy's rules, whose text is the key to its kernel. It holds no
// length and no number but an exponent, so a new size or a moving slice compiles nothing.
#pragma once

#include "lazy/value.h"
#include "runtime/kernel.h"

namespace fw::lazy {

/// Appends `np.function(operands)`. `name` appends the text for one that is not a literal.
void write_call(std::string& text, const Recipe& recipe, FunctionRef<void(const Operand&)> name);
/// Appends the input of that number, with its type.
void write_input(std::string& text, std::size_t number, DType type);

/// It keeps the last thousand or so.
std::shared_ptr<runtime::Kernel> kernel_for(const std::string& text, Precision precision);

/// The same for a draft, of which the key tells all.
std::shared_ptr<runtime::Kernel> kernel_for(const graph::Draft& draft, const Options& options,
                                            std::string_view key);

/// The translator is the judge. Throws if the function does not take those operands.
DType type_of(const Recipe& recipe);

}  // namespace fw::lazy
