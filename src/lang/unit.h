#pragma once

#include <flopwise/types.h>

#include <memory>
#include <string>

#include "graph/draft.h"
#include "lang/syntax/source.h"
#include "lang/types/typing.h"

namespace fw::lang {

/// Of a kernel's one output, by some of its inputs.
struct Gradient {
    std::vector<std::string> inputs;
    bool keeps_value = false;
};

/// A kernel as a syntax tree. Every mistake in it throws an error, with a caret if it has a text.
class Unit {
public:
    /// In either form.
    Unit(std::string name, std::string text, std::span<const std::string> outputs = {});
    Unit(std::string name, ast::Module module);
    /// One that has been translated already.
    explicit Unit(graph::Draft draft);
    explicit Unit(graph::Graph graph);
    Unit(const Unit& other, Gradient gradient);
    Unit(const Unit&) = delete;
    Unit& operator=(const Unit&) = delete;

    const Source& source() const { return source_; }
    /// Whether its types come from its arguments.
    bool is_generic() const;
    bool is_draft() const { return translated_ || split_; }
    ast::Rules rules() const { return module_.rules; }
    bool has_function(std::string_view name) const;
    /// Whether the kernel's input of that name is declared `uniform`.
    bool is_uniform(std::string_view input, std::string_view entry) const;
    /// Those of `pi`, `inf` and `nan` that a formula reads as constants.
    std::vector<std::string> bare_constants() const;

    /// A typing under which it translates if it does under any.
    Typing plain_typing(std::optional<DType> dtype) const;

    /// With its function optimised.
    graph::Draft draft(const Typing& typing, const std::string& entry, Precision precision) const;
    /// That, split into a graph.
    graph::Graph translate(const Typing& typing, const std::string& entry,
                           Precision precision) const;

    /// One function of the math library, with strict arithmetic.
    ir::Function translate_library(const std::string& entry) const;

private:
    Source source_;
    Module module_;
    std::optional<graph::Draft> translated_;
    std::optional<graph::Graph> split_;
    std::vector<Gradient> gradients_;
};

}  // namespace fw::lang
