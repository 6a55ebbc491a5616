#pragma once

#include "runtime/plan/explanation.h"

namespace fw::runtime {

/// What all the launches of one call share.
struct LaunchContext {
    /// Only if it is detailed.
    Explanation* explanation = nullptr;
    const Progress* progress = nullptr;
    /// As in Launch.
    std::uintptr_t stream = 0;
    /// Set once an output may have changed.
    bool has_launched = false;
};

}  // namespace fw::runtime
