#pragma once

#include "devices/vulkan/buffer.h"

namespace fw::devices::vulkan {

/// Uses what `cached` holds, if this driver wrote it, and replaces it with the cache afterwards.
VkPipeline create_pipeline(const Context& context, VkPipelineLayout layout,
                           const std::string& spirv, std::string& cached);

/// The SPIR-V, and the pipeline cache that compiling it filled.
std::string compile_pipeline(Context& context, const std::string& glsl);

/// `status` is the mapped buffer that launches' status words are in.
std::unique_ptr<Program> load_pipeline(Context& context, const Buffer& status, const Code& code,
                                       const std::string& blob);

}  // namespace fw::devices::vulkan
