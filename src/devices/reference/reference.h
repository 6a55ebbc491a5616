#pragma once

#include "devices/device.h"

namespace fw::devices::reference {

/// The interpreter, which defines what every kernel means.
Devices discover();

}  // namespace fw::devices::reference
