#pragma once

#include "devices/device.h"

namespace fw::devices::cpu {

/// The host's vector units, through LLVM; or without LLVM, the interpreter.
Devices discover();

}  // namespace fw::devices::cpu
