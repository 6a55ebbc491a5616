// What orders the streams, with each other and with the host.
#pragma once

#include "devices/cuda/context.h"

namespace fw::devices::cuda {

std::unique_ptr<Fence> make_event(const Context& context);
std::unique_ptr<Courier> make_stream_courier(const Context& context);

}  // namespace fw::devices::cuda
