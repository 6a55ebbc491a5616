#pragma once

#include <flopwise/types.h>

#include <memory>
#include <string>
#include <vector>

#include "ir/function.h"
#include "lang/source.h"
#include "lang/tape.h"

namespace fw::lang {

/// A kernel's text, in either form, parsed; or a traced lambda. Every mistake in a text throws an
/// error with a caret.
class Program {
public:
    Program(std::string name, std::string text);
    explicit Program(Tape tape);
    /// One that has been translated already, with its parameters in any order.
    explicit Program(ir::Function function);
    ~Program();
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;

    /// Empty for a lambda.
    const Source& source() const;
    /// Whether its types come from its arguments.
    bool is_generic() const;
    bool has_function(std::string_view name) const;

    /// Sets all but `typing.whole`, for a generic program. `dtype` overrides its floats.
    void choose_types(std::span<const Given> given, std::optional<DType> dtype,
                      Typing& typing) const;
    /// A typing under which it translates if it does under any.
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
