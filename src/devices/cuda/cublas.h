#pragma once

#include "devices/cuda/context.h"

namespace fw::devices::cuda {

std::unique_ptr<Multiplier> load_cublas(const Context& context, int newest_major);

}  // namespace fw::devices::cuda
