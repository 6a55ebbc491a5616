#pragma once

#include "runtime/routine.h"
#include "runtime/shapes.h"

namespace fw::runtime {

/// Launches a function that has no reductions. On a GPU, it streams any arrays in the host's
/// memory.
Event run_map(const Venue& venue, Routine& routine, const Slots& slots, const Axes& shape);

}  // namespace fw::runtime
