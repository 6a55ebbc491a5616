#pragma once

#include "devices/device.h"

namespace fw::devices::cpu {

/// The host's vector units, through LLVM.
Devices discover();

}  // namespace fw::devices::cpu
