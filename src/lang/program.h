#pragma once

#include <flopwise/types.h>

#include <memory>
#include <string>
#include <vector>

#include "ir/function.h"

namespace fw::lang {

/// The types that a formula's inputs give it.
struct Typing {
    DType real = DType::float64;
    /// For each input.
    std::vector<bool> is_bool;

    bool operator==(const Typing&) const = default;
};

/// A kernel's text, in either form, parsed. Every mistake in it throws an error with a caret.
class Program {
public:
    Program(std::string name, std::string text);
    ~Program();
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    bool is_formula() const;
    bool has_function(std::string_view name) const;

    /// A typing under which the formula translates if it does under any. Empty in function form.
    Typing plain_typing(DType real) const;

    /// Optimised IR, whose parameters are the inputs, then the outputs, then the launch's own.
    ir::Function translate(const Typing& typing, const std::string& entry,
                           Precision precision) const;

    /// One function of the math library, with strict arithmetic.
    ir::Function translate_library(const std::string& entry) const;

private:
    struct Parsed;
    std::unique_ptr<Parsed> parsed_;
};

}  // namespace fw::lang
