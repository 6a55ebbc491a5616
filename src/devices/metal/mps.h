#pragma once

#include "devices/metal/context.h"

namespace fw::devices::metal {

/// Throws a device error if Metal Performance Shaders are missing, or are not for this GPU.
std::unique_ptr<Multiplier> load_performance_shaders(Context& context);

}  // namespace fw::devices::metal
