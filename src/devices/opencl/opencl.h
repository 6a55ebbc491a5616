#pragma once

#include "devices/device.h"

namespace fw::devices::opencl {

/// Devices of OpenCL 1.2 and later, through the ICD loader.
Devices discover();

struct Api;
Devices devices_of(const Api& api);

}  // namespace fw::devices::opencl
