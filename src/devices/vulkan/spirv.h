#pragma once

#include <string>

namespace fw::devices::vulkan {

/// A compute shader's GLSL to SPIR-V.
std::string compile_glsl(const std::string& source);

std::string glslang_version();

}  // namespace fw::devices::vulkan
