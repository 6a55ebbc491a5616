#pragma once

#include "devices/device.h"

namespace fw::devices::cuda {

/// NVIDIA's GPUs, through the driver API and NVRTC.
Devices discover();

struct DriverApi;
Devices devices_of(const DriverApi& api);

}  // namespace fw::devices::cuda
