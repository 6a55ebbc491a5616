#pragma once

#include "devices/device.h"

namespace fw::devices::cuda {

/// NVIDIA's GPUs, through the driver API and NVRTC.
Devices discover();

}  // namespace fw::devices::cuda
