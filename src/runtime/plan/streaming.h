// A launch on a GPU whose arrays are in the host's memory, as a launch for each chunk of them.
#pragma once

#include "runtime/plan/launch_context.h"
#include "runtime/plan/loop_nest.h"

namespace fw::runtime {

/// An operand that has an element for each of the launch's, in the host's memory.
struct StreamedOperand {
    std::uint32_t parameter;
    bool is_read;
    bool is_written;
};

using ChunkLaunch = FunctionRef<Event(LoopNest, std::span<const Use>)>;

/// Gives `launch` each chunk, with those operands on the device, and waits for them all. Every
/// index keeps its value, and every reduction its stretches. Of a selection, `ends` has how many
/// elements are kept up to the end of each stretch, by the time that its chunk has run.
void stream(Queue& queue, LaunchContext& context, const LoopNest& whole, std::span<const Use> uses,
            std::span<const StreamedOperand> streamed, const Array* ends, ChunkLaunch launch);

}  // namespace fw::runtime
