#include "devices/vulkan/spirv.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include <memory>

#include <vector>
#include "support/fail.h"

namespace fw::devices::vulkan {

std::string glslang_version() {
    return fmt::format("glslang {}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR,
                       GLSLANG_VERSION_PATCH);
}

std::string compile_glsl(const std::string& source, ErrorKind fault) {
    [[maybe_unused]] static const int started = glslang_initialize_process();
    glslang_input_t input{};
    input.language = GLSLANG_SOURCE_GLSL;
    input.stage = GLSLANG_STAGE_COMPUTE;
    input.client = GLSLANG_CLIENT_VULKAN;
    input.client_version = GLSLANG_TARGET_VULKAN_1_2;
    input.target_language = GLSLANG_TARGET_SPV;
    input.target_language_version = GLSLANG_TARGET_SPV_1_5;
    input.code = source.c_str();
    input.default_version = 450;
    input.default_profile = GLSLANG_NO_PROFILE;
    input.resource = glslang_default_resource();

    const std::shared_ptr<glslang_shader_t> shader(glslang_shader_create(&input),
                                                   glslang_shader_delete);
    if (glslang_shader_preprocess(shader.get(), &input) == 0 ||
        glslang_shader_parse(shader.get(), &input) == 0) {
        fail(fault, "glslang could not compile a shader:\n{}",
             glslang_shader_get_info_log(shader.get()));
    }
    const std::shared_ptr<glslang_program_t> program(glslang_program_create(),
                                                     glslang_program_delete);
    glslang_program_add_shader(program.get(), shader.get());
    if (glslang_program_link(program.get(),
                             GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT) == 0) {
        fail(fault, "glslang could not link a shader:\n{}",
             glslang_program_get_info_log(program.get()));
    }
    glslang_program_SPIRV_generate(program.get(), GLSLANG_STAGE_COMPUTE);
    return {reinterpret_cast<const char*>(glslang_program_SPIRV_get_ptr(program.get())),
            glslang_program_SPIRV_get_size(program.get()) * sizeof(unsigned)};
}

ShaderInterface interface_of(const std::string& spirv) {
    // Numbers from the SPIR-V specification.
    constexpr std::size_t header_words = 5;
    enum : std::uint8_t { execution_mode = 16, variable = 59, decorate = 71 };
    enum : std::uint8_t { local_size = 17, binding = 33, descriptor_set = 34 };
    enum : std::uint8_t { uniform_constant = 0, uniform = 2, push_constant = 9 };

    std::vector<std::uint32_t> words(spirv.size() / 4);
    spirv.copy(reinterpret_cast<char*>(words.data()), spirv.size());
    ShaderInterface found;
    for (std::size_t at = header_words; at < words.size(); at += words[at] >> 16) {
        const std::uint32_t* const w = &words[at];
        const std::uint32_t op = w[0] & 0xffff;
        if (op == execution_mode && w[2] == local_size) found.group_size = {w[3], w[4], w[5]};
        if (op == decorate && w[2] == binding) found.bindings = std::max(found.bindings, w[3] + 1);
        if (op == variable && w[3] == push_constant) found.has_push_constants = true;
        if ((op == decorate && w[2] == descriptor_set && w[3] != 0) ||
            (op == variable && (w[3] == uniform || w[3] == uniform_constant))) {
            fail(ErrorKind::kernel,
                 "a native shader takes its arrays as buffers in set 0, and its parameters as push "
                 "constants");
        }
    }
    return found;
}

}  // namespace fw::devices::vulkan
