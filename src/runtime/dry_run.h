#pragma once

#include "runtime/kernel.h"

namespace fw::runtime {

/// The code of each launch that a kernel makes on large dense arrays of its declared types, bound
/// but not lowered, on a device like the one described. It touches no memory and no driver.
std::vector<devices::Code> dry_run(std::string text, Options options,
                                   const std::string& device_name,
                                   const devices::Features& features, const SweepLimits& sweeps);

}  // namespace fw::runtime
