// The methods that devices offer themselves.
#pragma once

#include <optional>
#include "linalg/job.h"

namespace fw::linalg {

/// Loads it once, or throws if its library is missing.
devices::Multiplier& multiplier_of(Queue& queue, Method method);
bool can_load(Queue& queue, Method method);

/// Copies whatever it cannot take as it is. Nothing if it declines.
std::optional<Event> multiply_with(devices::Multiplier& multiplier, const Job& job);

/// The same for float32, but in float64, which some GPUs multiply faster.
std::optional<Event> multiply_widened(devices::Multiplier& multiplier, const Job& job);

}  // namespace fw::linalg
