// Where a call runs.
#pragma once

#include "runtime/placement/advisor.h"

namespace fw::runtime {

/// The device named, if any, and else the one that the arrays are on. Null if they are all the
/// host's, so that there is a choice. Throws if one is on another GPU.
Queue* place(Queue* named, std::span<const Array* const> arrays);

/// Where a call's new outputs live: with its inputs.
Queue& home_for_results(Queue* placed, std::span<const Array* const> arrays);

/// A blocking call on host arrays.
struct HostCall {
    Demand demand;
    /// It is called only if the call is large enough to matter.
    FunctionRef<History&()> history;
    /// Throws its failure.
    FunctionRef<void(Queue&)> run;
    /// Whether a run that threw has left all as it was.
    FunctionRef<bool()> can_retry;
};

/// Runs it on that GPU, and remembers how long it took.
void run_timed(const HostCall& call, Queue& gpu);

/// Runs it where it should be fastest, and on the CPU if the GPU refuses. `choice` may be null.
void run_where_fastest(const HostCall& call, std::optional<Choice>* choice);

}  // namespace fw::runtime
