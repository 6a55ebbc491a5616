// Elements run side by side, so two that reach one place in an array that they write can race.
#pragma once

#include "ir/places.h"

namespace fw::ir {

struct Race {
    std::uint32_t origin;
    std::string message;
};

/// Whether it both reads and writes some whole array, so that `settle_races` needs the launch.
bool may_race(const Function& function);

/// Makes each update such as c[g] += 1 atomic, unless the place is the element's own. Returns any
/// race that is certain and cannot be mended. With no launch, it only looks for those.
std::optional<Race> settle_races(Function& function, const std::optional<LaunchAxes>& launch);

}  // namespace fw::ir
