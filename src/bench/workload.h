#pragma once

#include "runtime/kernel.h"

namespace fw::bench {

/// A kernel and its inputs, on the host.
struct Workload {
    std::string title;
    std::shared_ptr<const runtime::Kernel> kernel;
    /// One for each input, in order.
    std::vector<runtime::Argument> inputs;
    std::optional<Axes> shape = std::nullopt;
    /// The same as a plain loop over float32, if there is one: the arrays, inputs first, and their
    /// length.
    void (*plain_loop)(float* const*, std::int64_t) = nullptr;
};

/// Takes the call's inputs, by position or by name, from wherever they are.
Workload workload_of(std::string title, const runtime::Kernel& kernel, const runtime::Call& call);

/// The elements of its largest per-element input, or of its shape. 0 if it has neither.
std::int64_t elements_of(const Workload& workload, runtime::Kernel& kernel);

/// A kernel that only indexes whole arrays makes sense at no size but its own.
bool can_resize(const Workload& workload, runtime::Kernel& kernel);

/// With about that many elements: the first axis is repeated or cut.
Workload resized(Workload workload, runtime::Kernel& kernel, std::int64_t elements);

/// Linear, damped and orbit.
std::vector<Workload> usual_maps();

}  // namespace fw::bench
