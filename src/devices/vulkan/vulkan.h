#pragma once

#include "devices/device.h"

namespace fw::devices::vulkan {

/// Devices of Vulkan 1.2 and later, with compute shaders from glslang.
Devices discover();

struct Instance;
Devices devices_of(const Instance& vk);

}  // namespace fw::devices::vulkan
