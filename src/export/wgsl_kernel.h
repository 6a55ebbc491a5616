#pragma once

#include "export/gpu_kernel.h"

namespace fw::emit {

/// The compute shader for lowered code, which also sets the kernel's words. Those are binding 0,
/// the operands follow, and the status of any checks is last. A stream's binding starts at the
/// piece's first element, and has room for whole packs.
std::string wgsl_kernel(const Code& code, GpuKernel& kernel);

}  // namespace fw::emit
