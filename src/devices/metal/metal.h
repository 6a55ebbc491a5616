#pragma once

#include "devices/device.h"

namespace fw::devices::metal {

struct Api;

Devices discover();
/// The API must last as long as the devices.
Devices devices_of(const Api& api);

}  // namespace fw::devices::metal
