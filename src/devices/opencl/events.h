// What orders the queues, with each other and with the host.
#pragma once

#include "devices/opencl/context.h"

namespace fw::devices::opencl {

std::unique_ptr<Fence> make_marker(const Context& context);
std::unique_ptr<CopyEngine> make_queue_copy_engine(const Context& context);

}  // namespace fw::devices::opencl
