#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "codegen/source/feedback.h"
#include "codegen/source/grid.h"
#include "devices/cpu/llvm_compiler.h"
#include "devices/cpu/processor.h"
#include "ir/analysis.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

devices::Code plain_code(const ir::Function& function, const lower::Target& target) {
    return runtime::specialize(function, runtime::plain_variant(function), &target);
}

std::string llvm_ir(const ir::Function& function) {
    const auto isa = devices::cpu::chosen_isa();
    const devices::Code code = plain_code(function, codegen::llvm::target_for(isa));
    return codegen::llvm::generate(code.function, code.variant, isa);
}

std::string assembly(const ir::Function& function) {
    const devices::cpu::LlvmApi* llvm = devices::cpu::load_llvm();
    if (llvm == nullptr) fail(ErrorKind::device, "{}", devices::cpu::llvm_advice());
    return devices::cpu::LlvmCompiler(*llvm, devices::cpu::chosen_isa())
        .assembly(llvm_ir(function));
}

template <const codegen::source::Dialect& (*dialect)()>
std::string compute_source(const ir::Function& function) {
    devices::Code code = plain_code(function, dialect().target());
    code.variant.tuning = codegen::source::grid_tunings(code.function, code.variant, 256)[0];
    return generate(dialect(), code.function, code.variant);
}

std::string feedback_source(const ir::Function& function) {
    for (const DType type : {DType::float64, DType::int64, DType::uint64}) {
        if (uses_type(function, type))
            fail(ErrorKind::device, "OpenGL ES has no {}", name_of(type));
    }
    devices::Code code = plain_code(function, codegen::source::gles_dialect().target());
    code.variant.tuning = codegen::source::feedback_tunings(code.function, code.variant)[0];
    return codegen::source::generate_feedback(code.function, code.variant);
}

struct Target {
    std::string_view name;
    std::string (*text_of)(const ir::Function&);
};

constexpr std::array targets{
    Target{"llvm", llvm_ir},
    Target{"asm", assembly},
    Target{"cuda", compute_source<codegen::source::cuda_dialect>},
    Target{"vulkan", compute_source<codegen::source::vulkan_dialect>},
    Target{"opencl", compute_source<codegen::source::opencl_dialect>},
    Target{"gles", feedback_source},
};

}  // namespace

std::vector<std::string> emit_targets() {
    std::vector<std::string> names;
    names.reserve(targets.size());
    for (const Target& target : targets) names.emplace_back(target.name);
    return names;
}

void emit(KernelRequest request, const std::string& target) {
    const auto* chosen = std::ranges::find(targets, target, &Target::name);
    if (chosen == targets.end()) {
        fail(ErrorKind::argument, "unknown target '{}'; the targets are {}", target,
             join(emit_targets()));
    }
    request.device = "reference";  // Whatever FLOPWISE_DEVICE says, no driver is needed.
    print(chosen->text_of(request.load()->function()));
}

}  // namespace fw::cli
