#pragma once

#include <flopwise/types.h>

#include "lang/program.h"
#include "runtime/arguments.h"
#include "runtime/tuner.h"
#include "support/append_list.h"

namespace fw::runtime {

/// What a call did, for `--explain`.
struct Explanation {
    const Queue* queue = nullptr;
    Axes shape;
    const ir::Function* function = nullptr;
    /// None if there were no elements.
    std::optional<Variant> variant = std::nullopt;
    std::vector<Tuning> candidates = {};
    std::string_view code_origin = {};
    double build_seconds = 0;
    double run_seconds = 0;
};

struct Call {
    /// The kernel changes these as it goes.
    std::span<Argument> arguments;
    std::optional<Axes> shape = std::nullopt;
    /// If not null, the outputs are not among the arguments, but are allocated and put here.
    std::vector<Array>* results = nullptr;
    Explanation* explanation = nullptr;
};

/// A kernel's text, and every variant compiled from it so far. Any thread may call it.
class Kernel {
public:
    /// Throws on any mistake in the text. It compiles nothing until it is run.
    Kernel(std::string text, Options options);

    bool is_formula() const { return program_.is_formula(); }
    /// For a formula, its types are those of float32 inputs, unless the options set another.
    const ir::Function& function() const { return plain_->function; }

    /// Blocks if any array is in the host's memory, and then throws any failure itself.
    Event run(const Call& call);

private:
    struct Compiled {
        const Queue* queue;
        Variant variant;
        Tuner tuner;
        double build_seconds;
    };
    struct Typed {
        lang::Typing typing;
        ir::Function function;
        AppendList<Compiled> compiled = {};
    };

    Typed& typed(const lang::Typing& typing);
    Typed& typed_for(const Slots& slots, lang::Typing& typing);
    Queue& place(const Slots& slots) const;
    Event launch(Queue& queue, Typed& kernel, const Slots& slots, const Axes& shape,
                 Explanation* explanation);
    Event launch_staged(Queue& queue, Typed& kernel, const Slots& slots, const Axes& shape,
                        Explanation* explanation);

    /// Copies between host arrays of different types, by way of a value of type `through`.
    static void convert(const Array& from, DType through, const Array& to);

    const Options options_;
    const lang::Program program_;
    AppendList<Typed> typed_;
    Typed* plain_;
    /// Null for "auto".
    Queue* named_;
};

}  // namespace fw::runtime
