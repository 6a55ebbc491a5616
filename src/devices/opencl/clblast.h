#pragma once

#include "devices/opencl/context.h"

namespace fw::devices::opencl {

std::unique_ptr<Multiplier> load_clblast(const Context& context);

}  // namespace fw::devices::opencl
