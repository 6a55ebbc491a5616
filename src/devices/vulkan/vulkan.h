#pragma once

#include "devices/device.h"

namespace fw::devices::vulkan {

/// Devices of Vulkan 1.2 and later, with compute shaders from glslang.
Devices discover();

}  // namespace fw::devices::vulkan
