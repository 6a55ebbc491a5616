// Calls whose arrays are not where they run. Each blocks, and throws any failure.
#pragma once

#include "graph/graph.h"
#include "runtime/call/arguments.h"
#include "runtime/queue/queue.h"

namespace fw::runtime {

using SlotLaunch = FunctionRef<Event(const Slots&)>;

/// Gives `launch` a GPU's stand-in for each host array, and copies the outputs back. If the arrays
/// are large, those with an element for each of the launch's are left on the host to be streamed.
/// `is_whole` has, by node, those that must not be.
void run_staged(Queue& queue, const graph::Graph& graph, const std::vector<bool>& is_whole,
                const Slots& slots, SlotLaunch launch);

/// Gives `launch` a copy on the host of each array on a GPU, and copies the outputs back.
void run_on_host_copies(Parameters parameters, const Slots& slots, SlotLaunch launch);

/// Whether the device can hold an array of that size beside a few more like it.
bool fits_easily(const Queue& queue, std::size_t bytes);

/// Converts each element to the other array's type, by a kernel on that queue.
void copy_on(Queue& queue, const Array& from, const Array& to);

}  // namespace fw::runtime
