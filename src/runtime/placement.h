#pragma once

#include "runtime/array.h"

namespace fw::runtime {

/// Where a call on these arrays runs: on the device named, if any, and else where they live.
/// Throws if one is on another GPU.
Queue& place(Queue* named, std::span<const Array* const> arrays);

/// Where its new outputs live: with its inputs.
Queue& home_for_results(Queue& queue, std::span<const Array* const> arrays);

}  // namespace fw::runtime
