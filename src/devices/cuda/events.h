// What orders the streams, with each other and with the host.
#pragma once

#include "devices/cuda/context.h"

namespace fw::devices::cuda {

std::unique_ptr<Fence> make_event(const Context& context);
std::unique_ptr<Courier> make_stream_courier(const Context& context);

/// What that stream is given next waits for all that ours has now.
void hold_back(const Context& context, Handle stream);

}  // namespace fw::devices::cuda
