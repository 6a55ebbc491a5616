#include "export/gpu_kernel.h"

#include <algorithm>

#include "codegen/compile.h"
#include "codegen/source/feedback.h"
#include "codegen/source/targets.h"
#include "export/program.h"
#include "export/wgsl_kernel.h"
#include "ir/analysis.h"
#include "ir/passes.h"
#include "support/fail.h"

namespace fw::emit {
namespace {

namespace source = codegen::source;
using WordKind = GpuKernel::Word::Kind;

lower::Traits for_any_driver(const source::Dialect& dialect) {
    lower::Traits traits = dialect.traits(false);
    traits.has_rough_division = traits.cuts_loops = traits.loses_loop_results = true;
    traits.garbles_bit_masks = traits.narrows_negations = true;
    return traits;
}

/// The library's own refusals would point to its devices.
void require_features(const Code& code, const Target& target) {
    const ir::Function& function = code.function;
    function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
        if (!is_indexed_access(inst.op) || inst.op == ir::Op::read) return;
        const ir::Parameter& array = function.parameters[inst.ref];
        if (!target.features.can_scatter)
            fail(ErrorKind::argument, "{} cannot scatter, and the kernel writes into '{}' by index",
                 target.name, array.name);
        if (is_atomic(inst.op) && size_of(array.type) == 8)
            fail(ErrorKind::argument, "{} has no 64-bit atomics, which '{}' needs", target.name,
                 array.name);
    });
    for (const DType type : {DType::float64, DType::int64, DType::uint64}) {
        if (target.features.supports(type) || !uses_type(function, type)) continue;
        fail(ErrorKind::argument,
             "{} has no {}, which this kernel needs; use 32 bits, as in {}(index()), or the target "
             "'c'",
             target.name, name_of(type), is_float(type) ? "float32" : "int32");
    }
}

/// All the passes that do not depend on the packing.
Code specialized(const Code& kernel, const Target& target, FailureCodes& codes) {
    Code code = codegen::bind(kernel.function, kernel.variant, Target());
    require_features(code, target);
    // The host widens them.
    for (ir::Parameter& parameter : code.function.parameters) {
        if (!target.features.has_narrow_storage) parameter.type = ir::carrier(parameter.type);
    }
    code.function = lower::for_target(code.function, target.traits, code.variant.is_reproducible);
    codes.number_checks(code.function);
    const std::vector<bool> is_used = used_parameters(code.function);
    for (std::size_t i = 0; i < is_used.size(); ++i) {
        if (!is_used[i]) code.variant.bindings[i].access = Access::scalar;
    }
    return code;
}

/// With no words and no shaders yet.
GpuKernel outline(const Code& code, const Tuning& tuning) {
    // Any buffer's offset is then aligned, and no dispatch has over 65,535 groups.
    constexpr std::int64_t unit = 1024;
    const ir::Function& function = code.function;
    const double most = std::min(65535.0 * threads_in_group * std::min(tuning.elements, 4),
                                 most_work_if_integrated / cost_of(function, function.body));
    GpuKernel kernel{tuning.elements,
                     std::max(static_cast<std::int64_t>(most) / unit, std::int64_t{1}) * unit,
                     !function.faults.empty()};
    for (std::uint32_t i = fixed_parameter_count; i < function.parameters.size(); ++i) {
        const ir::Parameter& parameter = function.parameters[i];
        if (code.variant.bindings[i].access == Access::scalar) continue;
        kernel.operands.push_back({i, parameter.is_indexed ? 0 : parameter.width,
                                   parameter.is_input(), parameter.is_output()});
    }
    return kernel;
}

/// A long kernel is not bound by memory, and would only make the files large.
std::vector<Tuning> chosen(std::vector<Tuning> tunings, const Code& code, std::string_view variant,
                           std::string_view owner) {
    constexpr std::size_t most_instructions = 2000;
    if (variant == "auto" && code.function.insts.size() <= most_instructions) return tunings;
    return {codegen::choose_tuning(tunings, variant, owner)};
}

std::vector<Tuning> thread_packings(const Code& kernel) {
    constexpr double most_cost_to_pack = 100;
    const ir::Function& function = kernel.function;
    const bool is_plain = !contains(function, ir::Op::read) && !scatters(function) &&
                          std::ranges::all_of(function.parameters, [](const ir::Parameter& own) {
                              return own.width <= 4;
                          });
    std::vector<Tuning> all{{Tuning::Route::threads, 1, threads_in_group}};
    if (is_plain) all.push_back({Tuning::Route::threads, 4, threads_in_group});
    if (cost_of(function, function.body) <= most_cost_to_pack) std::ranges::reverse(all);
    return all;
}

std::vector<Tuning> vertex_packings(const Code& code, const Target& target) {
    Variant trial = code.variant;
    trial.tuning = {Tuning::Route::vertex, 4};
    const source::Feedback plan(code.function, trial);
    if (plan.outputs.empty()) fail(ErrorKind::argument, "the kernel writes nothing");
    for (const source::Stream& stream : plan.outputs) {
        if (stream.first_component == 0) continue;
        const ir::Parameter& output = code.function.parameters[*stream.parameter];
        fail(ErrorKind::argument, "{} can write 4 numbers for each element, and '{}' has {}",
             target.name, output.name, output.width);
    }
    if (plan.attribute_inputs < plan.inputs.size())
        fail(ErrorKind::argument, "{} has too few attributes for the kernel's inouts", target.name);
    std::vector<Tuning> all = source::feedback_tunings(code.function, code.variant);
    std::erase_if(all, [](const Tuning& tuning) { return tuning.route != Tuning::Route::vertex; });
    return all;
}

GpuKernel by_feedback(const Code& specialised, const Tuning& tuning, const Target& target) {
    Code code = specialised;
    code.variant.tuning = tuning;
    target.generator->finish(code);
    const source::Feedback plan(code.function, code.variant);
    GpuKernel kernel = outline(code, tuning);
    // Its host puts the width of the tables' texture in the last.
    kernel.words = {{WordKind::count, 1},
                    {WordKind::constant, 0},
                    {WordKind::first, 1},
                    {WordKind::constant, 0}};
    static_assert(source::table_width_bits == 3 && source::batch_word_count == 4);
    for (const source::Word& word : plan.words) {
        kernel.words.push_back(
            word.parameter == element_parameter
                ? GpuKernel::Word{WordKind::constant,
                                  word.kind == source::Word::Kind::stride ? 1 : 0}
                : GpuKernel::Word{WordKind::launch, static_cast<int>(word.parameter)});
    }
    for (std::size_t pass = 0; pass < plan.pass_starts.size(); ++pass) {
        GpuKernel::Shader& shader =
            kernel.shaders.emplace_back(GpuKernel::Shader{generate_feedback(code, plan, pass)});
        for (const source::Stream& stream : plan.outputs_of(pass)) {
            const auto operand = std::ranges::find(kernel.operands, stream.parameter.value_or(0),
                                                   &GpuKernel::Operand::parameter);
            shader.outputs.push_back(
                stream.parameter ? static_cast<int>(operand - kernel.operands.begin()) : -1);
        }
    }
    return kernel;
}

GpuKernel::Word metal_word(const source::Word& word, const Code& code) {
    using enum source::Word::Kind;
    const ir::Parameter& parameter = code.function.parameters[word.parameter];
    switch (word.kind) {
        case threads: return {WordKind::count, code.variant.tuning.elements};
        case length: return {WordKind::count, 1};
        case buffer: return {WordKind::first, parameter.is_indexed ? 0 : parameter.width};
        case value:
            if (word.parameter == element_parameter) return {WordKind::first, 1};
            return {WordKind::launch, static_cast<int>(word.parameter)};
        case status:
        case zero: return {WordKind::constant, 0};
        default: internal_error("an exported kernel has strides");
    }
}

}  // namespace

Target any_gles_target() {
    Target target = source::gles_target();
    target.features.has_narrow_storage = false;
    target.traits = for_any_driver(source::gles_dialect());
    return target;
}

Target any_webgpu_target() {
    return {.name = "web",
            .features = {.has_float64 = false, .has_int64 = false, .has_narrow_storage = false},
            .traits = for_any_driver(source::wgsl_dialect())};
}

GpuKernel for_webgpu(const Code& kernel, std::string_view variant, FailureCodes& codes) {
    Code code = kernel;
    // Browsers add a counter of their own to each loop. But `reproducible` makes a trip far longer.
    if (!code.variant.is_reproducible) code.function = unroll_partly(code.function, 4);
    code = specialized(code, any_webgpu_target(), codes);
    std::vector<Tuning> tunings = thread_packings(kernel);
    const GpuKernel any = outline(code, tunings[0]);
    if (any.operands.size() + (any.has_checks ? 1 : 0) > most_bindings)
        std::erase_if(tunings, [](const Tuning& tuning) { return tuning.elements > 1; });
    code.variant.tuning = codegen::choose_tuning(tunings, variant, "wgsl");
    GpuKernel packed = outline(code, code.variant.tuning);
    packed.shaders = {{wgsl_kernel(code, packed)}};
    return packed;
}

GpuKernel for_webgl2(const Code& kernel, FailureCodes& codes) {
    // Its vertices have at most 255 bytes, and 15 vectors of outputs.
    constexpr int most_vectors = 15;
    Target target = any_gles_target();
    target.name = "WebGL2";
    const Code code = specialized(kernel, target, codes);
    std::vector<Tuning> tunings = vertex_packings(code, target);
    std::erase_if(tunings, [&](const Tuning& tuning) {
        return std::ranges::any_of(outline(code, tuning).operands, [&](GpuKernel::Operand operand) {
            return operand.width * tuning.elements / 4 > most_vectors;
        });
    });
    return by_feedback(code, tunings[0], target);
}

std::vector<GpuKernel> for_gles(const Code& kernel, std::string_view variant, FailureCodes& codes) {
    const Target target = any_gles_target();
    const Code code = specialized(kernel, target, codes);
    std::vector<GpuKernel> all;
    for (const Tuning& tuning : chosen(vertex_packings(code, target), code, variant, target.name))
        all.push_back(by_feedback(code, tuning, target));
    return all;
}

std::vector<GpuKernel> for_metal(const Code& kernel, std::string_view variant,
                                 FailureCodes& codes) {
    const Target target = source::metal_target();
    const Code specialised = specialized(kernel, target, codes);
    std::vector<GpuKernel> all;
    for (const Tuning& tuning :
         chosen(thread_packings(kernel), specialised, variant, target.name)) {
        const Code code = codegen::compile(specialised, tuning, target);
        GpuKernel& packed = all.emplace_back(outline(code, tuning));
        const source::Grid grid(code.function, code.variant);
        for (const source::Word& word : grid.words) packed.words.push_back(metal_word(word, code));
        packed.shaders = {{code.source}};
    }
    return all;
}

}  // namespace fw::emit
