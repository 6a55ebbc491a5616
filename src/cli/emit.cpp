#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "codegen/source/feedback.h"
#include "codegen/source/grid.h"
#include "devices/cpu/llvm_compiler.h"
#include "devices/cpu/processor.h"
#include "ir/analysis.h"
#include "runtime/dry_run.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

namespace source = codegen::source;

constexpr int largest_group = 256;

ir::Function lowered_for(const lower::Target& target, const devices::Code& code) {
    return lower::for_target(code.function, target, code.variant.is_reproducible);
}

std::string llvm_ir(const devices::Code& code) {
    const auto isa = devices::cpu::chosen_isa();
    return generate(lowered_for(target_for(isa), code), code.variant, isa);
}

std::string assembly(const devices::Code& code) {
    const devices::cpu::LlvmApi* llvm = devices::cpu::load_llvm();
    if (llvm == nullptr) fail(ErrorKind::device, "{}", devices::cpu::llvm_advice());
    return devices::cpu::LlvmCompiler(*llvm, devices::cpu::chosen_isa()).assembly(llvm_ir(code));
}

template <const source::Dialect& (*dialect)()>
std::string compute_source(const devices::Code& code) {
    const ir::Function lowered = lowered_for(dialect().target(), code);
    Variant variant = code.variant;
    variant.tuning = source::grid_tunings(dialect(), lowered, variant, largest_group)[0];
    return generate(dialect(), lowered, variant);
}

std::string feedback_source(const devices::Code& code) {
    const ir::Function lowered = lowered_for(source::gles_dialect().target(), code);
    Variant variant = code.variant;
    variant.tuning = source::feedback_tunings(lowered, variant)[0];
    return source::generate_feedback(lowered, variant);
}

SweepLimits cpu_sweeps() {
    return sweeps_for(devices::cpu::chosen_isa());
}

template <const source::Dialect& (*dialect)()>
SweepLimits compute_sweeps() {
    return grid_sweeps(dialect(), largest_group);
}

struct Target {
    std::string_view name;
    std::string (*text_of)(const devices::Code&);
    SweepLimits (*sweeps)();
    devices::Features features = {};
};

constexpr std::array targets{
    Target{"llvm", llvm_ir, cpu_sweeps},
    Target{"asm", assembly, cpu_sweeps},
    Target{"cuda", compute_source<source::cuda_dialect>, compute_sweeps<source::cuda_dialect>},
    Target{"vulkan", compute_source<source::vulkan_dialect>,
           compute_sweeps<source::vulkan_dialect>},
    Target{"opencl", compute_source<source::opencl_dialect>,
           compute_sweeps<source::opencl_dialect>},
    Target{"metal",
           compute_source<source::metal_dialect>,
           compute_sweeps<source::metal_dialect>,
           {.has_float64 = false, .has_long_atomics = false}},
    Target{"gles",
           feedback_source,
           [] { return source::feedback_sweeps; },
           {.has_float64 = false, .has_int64 = false, .can_scatter = false}},
};

}  // namespace

std::vector<std::string> emit_targets() {
    std::vector<std::string> names;
    names.reserve(targets.size());
    for (const Target& target : targets) names.emplace_back(target.name);
    return names;
}

void emit(const KernelRequest& request, const std::string& target) {
    const auto* chosen = std::ranges::find(targets, target, &Target::name);
    if (chosen == targets.end()) {
        fail(ErrorKind::argument, "unknown target '{}'; the targets are {}", target,
             join(emit_targets()));
    }
    for (const devices::Code& code : runtime::dry_run(request.source().text, request.options(),
                                                      target, chosen->features, chosen->sweeps()))
        print(chosen->text_of(code));
}

}  // namespace fw::cli
