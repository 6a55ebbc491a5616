// Finding the one GPU that `auto` may use: the fastest of the first back end that has a real one.
#pragma once

#include "runtime/placement/profile.h"

namespace fw::runtime {

struct Survey {
    Profile cpu = typical_cpu();
    /// Empty if there is none, or none has been looked for.
    std::string gpu_id = {};
    std::string gpu_name = {};
    Profile gpu = typical_gpu();
    /// Once it has been started.
    Queue* queue = nullptr;
};

/// What an earlier process found on this machine, or else what is typical. It starts no driver.
Survey recall_survey();

/// Starts the GPU that was recalled, or if that is not there, looks again and measures.
Survey make_survey(const Survey& recalled);

}  // namespace fw::runtime
