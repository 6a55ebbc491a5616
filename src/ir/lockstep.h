#pragma once

#include <optional>
#include <vector>

#include "ir/function.h"

namespace fw::ir {

/// A function that computes several elements together, with their components side by side in each
/// parameter. They share each loop and hide each other's latency. Nothing if they could go
/// different ways, or the function has branches, local arrays or side effects.
std::optional<Function> in_lockstep(const Function& function,
                                    const std::vector<bool>& varying_parameters, int lanes);

}  // namespace fw::ir
