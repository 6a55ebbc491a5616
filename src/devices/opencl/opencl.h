#pragma once

#include "devices/device.h"

namespace fw::devices::opencl {

/// Devices of OpenCL 1.2 and later, through the ICD loader.
Devices discover();

}  // namespace fw::devices::opencl
