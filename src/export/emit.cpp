#include "export/emit.h"

#include <algorithm>

#include "codegen/compile.h"
#include "codegen/source/targets.h"
#include "devices/cpu/llvm_compiler.h"
#include "devices/cpu/processor.h"
#include "export/gpu_kernel.h"
#include "export/program.h"
#include "export/sample.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::emit {
namespace {

Target host_target() {
    return cpu_target(devices::cpu::chosen_isa());
}

std::string assembly_of(const std::string& llvm_ir) {
    const devices::cpu::LlvmApi* llvm = devices::cpu::load_llvm();
    if (llvm == nullptr) fail(ErrorKind::device, "{}", devices::cpu::llvm_advice());
    return devices::cpu::LlvmCompiler(*llvm, devices::cpu::chosen_isa()).assembly(llvm_ir);
}

/// No device of ours runs it, so these are the launches that `export` would make.
std::vector<std::string> wgsl_sources(const runtime::Kernel& kernel) {
    const Target target = any_webgpu_target();
    const Signature signature(kernel, {}, target);
    FailureCodes codes;
    std::vector<std::string> all;
    for (const Code& code : program_for(signature, target).kernels)
        all.push_back(for_webgpu(code, kernel.options().variant, codes).shaders[0].source);
    return all;
}

struct Language {
    std::string_view name;
    Target (*target)();
};

constexpr std::array<Language, 7> languages{
    {{"llvm", host_target},
     {"asm", host_target},
     {"cuda", codegen::source::cuda_target},
     {"vulkan", [] { return codegen::source::vulkan_target(); }},
     {"opencl", [] { return codegen::source::opencl_target(); }},
     {"metal", codegen::source::metal_target},
     {"gles", codegen::source::gles_target}}};

}  // namespace

std::vector<std::string> target_names() {
    std::vector<std::string> names;
    for (const Language& language : languages) names.emplace_back(language.name);
    names.emplace_back("wgsl");
    return names;
}

std::vector<std::string> sources(const runtime::Kernel& kernel, std::string_view target_name) {
    if (target_name == "wgsl") return wgsl_sources(kernel);
    const auto* language = std::ranges::find(languages, target_name, &Language::name);
    if (language == languages.end()) {
        fail(ErrorKind::argument, "unknown target '{}'; the targets are {}", target_name,
             join(target_names()));
    }
    const Target target = language->target();
    std::vector<std::string> all;
    for (const Code& launch : sample_launches(kernel, target)) {
        const Code code = codegen::specialize(launch.function, launch.variant, target);
        const std::vector<Tuning> tunings = target.generator->tunings(code, target);
        const Tuning& tuning =
            codegen::choose_tuning(tunings, kernel.options().variant, target_name);
        const std::string source = codegen::compile(code, tuning, target).source;
        all.push_back(target_name == "asm" ? assembly_of(source) : source);
    }
    return all;
}

}  // namespace fw::emit
