// What holds for every device of an API. Each device starts from one of these, and may know better.
#pragma once

#include "codegen/target.h"

namespace fw::codegen::source {

Target cuda_target();
Target metal_target();
Target vulkan_target();
Target opencl_target();
Target gles_target();

}  // namespace fw::codegen::source
