// What holds for every device of an API. Each device starts from one of these, and may know better.
#pragma once

#include "codegen/source/dialect.h"
#include "codegen/target.h"

namespace fw::codegen::source {

Target cuda_target();
Target metal_target();
Target vulkan_target(const VulkanExtras& extras = {});
Target opencl_target(bool is_nvidias = false);
Target gles_target();

}  // namespace fw::codegen::source
