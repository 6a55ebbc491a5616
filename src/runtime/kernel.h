#pragma once

#include <flopwise/types.h>

#include "lang/program.h"
#include "runtime/arguments.h"
#include "runtime/placement/demand.h"
#include "runtime/reducer.h"
#include "runtime/tuner.h"
#include "support/append_list.h"

namespace fw::runtime {

struct Call {
    /// The kernel changes these as it goes.
    std::span<Argument> arguments;
    std::optional<Axes> shape = std::nullopt;
    /// If not null, the outputs are not among the arguments, but are allocated and put here.
    std::vector<Array>* results = nullptr;
    Explanation* explanation = nullptr;
    /// Where it runs, whatever the options and the arrays say.
    Queue* queue = nullptr;
    const Progress* progress = nullptr;
    /// Makes each new output that is the host's, in C order, in place of the usual allocator.
    std::function<Array(DType, const Axes&)> allocate = nullptr;
};

/// For a call from within another's progress callback.
[[noreturn]] void refuse_nested_call();

/// A kernel's text, and every variant compiled from it so far. Any thread may call it.
class Kernel {
public:
    /// Throws on any mistake in the text. It compiles nothing until it is run.
    Kernel(std::string text, Options options);
    Kernel(lang::Tape tape, Options options);
    Kernel(ir::Function function, Options options);

    /// For a formula, its types are those of float32 inputs, unless the options set another.
    const ir::Function& function() const { return plain_->routine.function; }

    const lang::Source& source() const { return program_.source(); }

    /// Blocks if any array is in the host's memory, and then throws any failure itself.
    Event run(const Call& call);

    /// The function that the call would run, and its shapes. It reads no element.
    std::pair<const ir::Function&, LaunchShape> resolve(const Call& call);

    const Options& options() const { return options_; }

private:
    struct Typed {
        Typed(lang::Typing types, ir::Function function, Precision precision);

        lang::Typing typing;
        Routine routine;
        /// If there are reductions, it runs the function in the routine's place.
        std::optional<Reducer> reducer;
        Appetite appetite;
    };

    Typed& typed(const lang::Typing& typing);
    Typed& plainly_typed();
    Typed& typed_for(const Slots& slots, const Queue& queue);

    /// One call, once its arguments are known to fit.
    class Run;

    const Options options_;
    const lang::Program program_;
    AppendList<Typed> typed_;
    Typed* plain_;
    /// Null for "auto".
    Queue* named_;
};

}  // namespace fw::runtime
