// A launch on a GPU whose arrays are in the host's memory, as a launch for each chunk of them.
#pragma once

#include "runtime/arguments.h"
#include "runtime/routine.h"

namespace fw::runtime {

/// A launch before its axes are simplified, or one chunk of it.
struct Work {
    Axes shape;
    std::vector<Operand> operands;
    /// With the bindings as `describe` leaves them.
    Variant variant;
    std::vector<Use> uses;
};

/// An operand that has an element for each of the launch's, in the host's memory.
struct Cargo {
    std::size_t parameter;
    bool is_read;
    bool is_written;
};

/// The axis that a reduction walks, which chunks may cut only between stretches.
struct Stretches {
    int axis = 0;
    std::int64_t length = 1;
    /// The parameters that move along it by `results_each` for each stretch.
    std::span<const std::uint32_t> results = {};
    int results_each = 1;
};

/// Gives `launch` each chunk, with the cargo on the device, and waits for them all. Every index
/// keeps its value, and every reduction its stretches.
void stream(const Venue& venue, Parameters parameters, const Work& whole,
            std::span<const Cargo> cargo, const Stretches& stretches,
            FunctionRef<Event(const Venue&, Work&)> launch);

}  // namespace fw::runtime
