#pragma once

#include "export/gpu_kernel.h"

namespace fw::emit {

/// Of storage buffers, on every device. A kernel that needs more must have a packing of 1.
constexpr std::size_t most_bindings = 8;

/// The compute shader for lowered code, which also sets the kernel's words. Those are binding 0,
/// the operands that are not pooled follow, then any pool, and then the status of any checks. A
/// stream's binding starts at the piece's first element, and has room for whole packs.
std::string wgsl_kernel(const Code& code, GpuKernel& kernel);

}  // namespace fw::emit
