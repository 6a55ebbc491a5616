#pragma once

#include <flopwise/types.h>

#include "lang/program.h"
#include "runtime/call.h"
#include "runtime/placement/demand.h"
#include "runtime/prelude.h"
#include "runtime/reducer.h"
#include "runtime/tuner.h"
#include "support/append_list.h"

namespace fw::runtime {

/// For a call from within another's progress callback.
[[noreturn]] void refuse_nested_call();

/// A kernel's text, and every variant compiled from it so far. Any thread may call it.
class Kernel {
public:
    /// Throws on any mistake in the text. It compiles nothing until it is run.
    Kernel(std::string text, Options options);
    Kernel(ast::Module module, Options options);
    Kernel(ir::Function function, Options options);

    /// For a formula, its types are those of float32 inputs, unless the options set another.
    const ir::Function& function() const { return plain_->function(); }

    const lang::Program& program() const { return program_; }
    const lang::Source& source() const { return program_.source(); }

    /// Blocks if any array is in the host's memory, and then throws any failure itself.
    Event run(const Call& call);

    /// The function that the call would run, and its shapes. It reads no element.
    std::pair<const ir::Function&, LaunchShape> resolve(const Call& call);

    const Options& options() const { return options_; }

private:
    struct Typed {
        Typed(lang::Typing types, ir::Function function, Precision precision);

        /// With any arithmetic that the host does for it.
        const ir::Function& function() const { return whole ? *whole : routine.function; }

        lang::Typing typing;
        std::optional<ir::Function> whole;
        std::optional<Prelude> prelude;
        Routine routine;
        /// If there are reductions, it runs the function in the routine's place.
        std::optional<Reducer> reducer;
        Appetite appetite;

    private:
        /// Sets `whole` and `prelude` if the host has a part, and returns the rest.
        ir::Function leave_to_host(ir::Function all, Precision precision);
    };

    static std::uint64_t next_number();

    Typed& typed(const lang::Typing& typing);
    Typed& plainly_typed();
    /// Checks the arguments, and finds the shapes of the function that is asked for. A function
    /// that is not whole has further slots, which its prelude has yet to fill.
    std::pair<Typed&, LaunchShape> typed_for(const Call& call, Slots& slots, const Queue& queue,
                                             bool is_whole);

    /// `shortcut`, if there is one, watches it.
    Event check_and_run(const Call& call, Shortcut* shortcut);

    /// One call, once its arguments are known to fit.
    class Run;

    /// Unlike its address, never that of another.
    const std::uint64_t number_ = next_number();
    const Options options_;
    const lang::Program program_;
    AppendList<Typed> typed_;
    Typed* plain_;
    const bool may_race_ = ir::may_race(function());
    /// Null for "auto".
    Queue* named_;
};

}  // namespace fw::runtime
