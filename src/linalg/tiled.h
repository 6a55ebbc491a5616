// The tiled method on GPUs.
#pragma once

#include "linalg/job.h"
#include "linalg/tiled_kernel.h"

namespace fw::linalg {

/// Those that the device can run, the likeliest best for this job first. None if it has no groups.
std::vector<Tile> tiles_for(const Job& job);

/// Nothing if a length is beyond the kernel's integers.
std::optional<Event> multiply_in_tiles(const Job& job, const Tile& tile);

}  // namespace fw::linalg
