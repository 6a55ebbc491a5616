#pragma once

#include "runtime/call/arguments.h"
#include "runtime/plan/launch_context.h"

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
    const std::function<void()>* before_long_work = nullptr;
    /// Another library's, in whose order the call is to run, or 0.
    std::uintptr_t stream = 0;
    /// Makes each new output that is the host's, in C order, in place of the usual allocator.
    std::function<Array(DType, const Axes&)> allocate = nullptr;

    /// If not null, and the outputs follow from a selection, it gets the number of each row that is
    /// kept. The call must have `results`.
    std::optional<Array>* kept_rows = nullptr;

    void announce_long_work() const {
        if (before_long_work != nullptr) (*before_long_work)();
    }
};

}  // namespace fw::runtime
