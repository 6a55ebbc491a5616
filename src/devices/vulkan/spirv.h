#pragma once

#include <flopwise/error.h>
#include <array>
#include <cstdint>
#include <string>

namespace fw::devices::vulkan {

/// A compute shader's GLSL to SPIR-V. A mistake in it throws the log, as an error of kind `fault`.
std::string compile_glsl(const std::string& source, ErrorKind fault);

/// What a shader asks of a dispatch.
struct ShaderInterface {
    std::array<std::uint32_t, 3> group_size{1, 1, 1};
    std::uint32_t bindings = 0;
    bool has_push_constants = false;
};

/// Refuses any resource but storage buffers in set 0.
ShaderInterface interface_of(const std::string& spirv);

std::string glslang_version();

}  // namespace fw::devices::vulkan
