#include "devices/vulkan/spirv.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include <memory>

#include "support/fail.h"

namespace fw::devices::vulkan {

std::string glslang_version() {
    return fmt::format("glslang {}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR,
                       GLSLANG_VERSION_PATCH);
}

std::string compile_glsl(const std::string& source) {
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
        internal_error(fmt::format("glslang says: {}", glslang_shader_get_info_log(shader.get())));
    }
    const std::shared_ptr<glslang_program_t> program(glslang_program_create(),
                                                     glslang_program_delete);
    glslang_program_add_shader(program.get(), shader.get());
    if (glslang_program_link(program.get(),
                             GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT) == 0) {
        internal_error(
            fmt::format("glslang says: {}", glslang_program_get_info_log(program.get())));
    }
    glslang_program_SPIRV_generate(program.get(), GLSLANG_STAGE_COMPUTE);
    return {reinterpret_cast<const char*>(glslang_program_SPIRV_get_ptr(program.get())),
            glslang_program_SPIRV_get_size(program.get()) * sizeof(unsigned)};
}

}  // namespace fw::devices::vulkan
