// float32 products from three float16 products on the tensor cores.
#pragma once

#include "devices/cuda/context.h"

namespace fw::devices::cuda::split {

/// The one compute capability that has its instructions.
constexpr int architecture = 90;

/// It needs no GPU.
std::string compile_kernels(int newest_major, CachedCompile compile);

std::unique_ptr<Multiplier> load(const Context& context, const std::string& cubin,
                                 int multiprocessors);

}  // namespace fw::devices::cuda::split
