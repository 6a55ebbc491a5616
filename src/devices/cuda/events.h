// What orders the streams, with each other and with the host.
#pragma once

#include "devices/cuda/context.h"

namespace fw::devices::cuda {

std::unique_ptr<Fence> make_event(const Context& context);
std::unique_ptr<CopyEngine> make_stream_copy_engine(const Context& context);

/// What that stream is given next waits for all that ours has now.
void hold_back(const Context& context, Handle stream);
/// The other way round.
void follow(const Context& context, Handle stream);

}  // namespace fw::devices::cuda
