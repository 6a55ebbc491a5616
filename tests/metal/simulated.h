#pragma once

#include "devices/metal/api.h"
#include "metal/simulator/simulator.h"

namespace fw::test::metal {

/// The real back end's table of messages, bound to the simulator.
const devices::metal::Api& simulated_api();

}  // namespace fw::test::metal
