#include "codegen/source/targets.h"

#include <algorithm>

#include "codegen/source/feedback.h"
#include "codegen/source/peel_edges.h"
#include "ir/analysis.h"
#include "ir/loops.h"
#include "ir/passes.h"
#include "support/fail.h"

namespace fw::codegen::source {
namespace {

/// Without a loop to share, lockstep only holds more registers: a third slower on an H100.
void share_loops(Code& code) {
    if (code.variant.tuning.elements > 1 && contains(code.function, ir::Op::loop))
        code.lockstep = in_lockstep(code.function, code.variant);
}

class GridGenerator final : public Generator {
public:
    GridGenerator(std::string_view api, const Dialect& dialect) : api_(api), dialect_(dialect) {}

    std::vector<Tuning> tunings(const Code& code, const Target& target) const override {
        return grid_tunings(dialect_, code.function, code.variant, target.limits);
    }

    void finish(Code& code) const override {
        constexpr int bits_of_rsqrt = 22;
        if (code.variant.tuning.peels) {
            code.lockstep = peel_edges(code.function, code.variant);
            return;
        }
        // Lockstep takes no branches, so it comes first.
        share_loops(code);
        ir::Function& function = code.lockstep ? *code.lockstep : code.function;
        if (dialect_.rsqrt_guess_bits >= bits_of_rsqrt && contains(function, ir::Op::loop) &&
            (contains(function, ir::Op::rsqrt) || contains(function, ir::Op::inverse_guess)))
            function = speculate_on_roots(function);
        // With few warps, only reads that are started together hide each other's latency.
        if (dialect_.compute.keeps_loop_tests && code.variant.is_sparse && has_read_loop(function))
            function = unroll_partly(function, 8);
    }

    std::string write(const Code& code, const Target& target) const override {
        require_room(Grid(code.function, code.variant).words, target.limits);
        return generate(dialect_, code);
    }

private:
    void require_room(const std::vector<Word>& words, const Limits& limits) const {
        const std::size_t arrays = std::ranges::count_if(words, &Word::is_array);
        const std::size_t bytes =
            8 * (words.size() + arrays * (dialect_.compute.words_per_array - 1));
        if (bytes > limits.most_argument_bytes) {
            fail(ErrorKind::device,
                 "{}'s limit here is {} bytes of kernel arguments, and these arrays and their "
                 "strides need {}; pass fewer arrays, or use the device 'cpu'",
                 api_, limits.most_argument_bytes, bytes);
        }
        if (arrays > limits.most_arrays) {
            fail(ErrorKind::device,
                 "{}'s limit is {} arrays in a kernel, counting one for any checks, and this has "
                 "{}; pass fewer, or use the device 'cpu'",
                 api_, limits.most_arrays, arrays);
        }
    }

    std::string_view api_;
    const Dialect dialect_;
};

class FeedbackGenerator final : public Generator {
public:
    std::vector<Tuning> tunings(const Code& code, const Target& target) const override {
        std::vector<Tuning> all = feedback_tunings(code.function, code.variant);
        if (!target.features.is_software) {
            // A heavy kernel's larger vertices would not fit in the registers.
            constexpr double most_light_cost = 64;
            constexpr int most_heavy_elements = 16;
            const auto fits = [](const Tuning& tuning) {
                return tuning.route == Tuning::Route::vertex &&
                       tuning.elements <= most_heavy_elements;
            };
            if (cost_of(code.function, code.function.body) > most_light_cost)
                std::ranges::stable_partition(all, fits);
            return all;
        }
        // Without a vertex rate to beat, large vertices only compile slowly. And where loops are
        // cut, the elements of a vertex share one allowance.
        std::ranges::sort(all, {}, [](const Tuning& t) { return std::pair(t.route, t.elements); });
        if (usually_runs(code.function, code.function.body, ir::Op::loop))
            std::erase_if(all, [](const Tuning& tuning) { return tuning.elements > 4; });
        return all;
    }

    void finish(Code& code) const override { share_loops(code); }

    std::string write(const Code& code, const Target& /*target*/) const override {
        return generate_feedback(code);
    }
};

Target grid_target(std::string name, std::string_view api, const Dialect& dialect,
                   int largest_group, std::size_t most_argument_bytes) {
    return {.name = std::move(name),
            // Generated code numbers its threads in 32 bits.
            .limits = {.most_elements = std::int64_t{1} << 31,
                       .sweeps = grid_sweeps(dialect, largest_group),
                       .largest_group = largest_group,
                       .group_memory_bytes = 16 << 10,
                       .most_argument_bytes = most_argument_bytes},
            .traits = dialect.traits(),
            .generator = std::make_shared<GridGenerator>(api, dialect)};
}

}  // namespace

Target cuda_target() {
    // Every supported driver and GPU takes that many bytes of arguments.
    Target target = grid_target("cuda", "CUDA", cuda_dialect(), 1024, 4096);
    target.limits.group_memory_bytes = 48 << 10;
    return target;
}

Target metal_target() {
    // Larger groups would leave each thread fewer registers.
    Target target = grid_target("metal", "Metal", metal_dialect(), 256, 4096);
    target.features = {.has_float64 = false, .has_long_atomics = false, .flushes_subnormals = true};
    // The last of its 31 slots is for the scalars.
    target.limits.most_arrays = 30;
    return target;
}

Target vulkan_target(const VulkanExtras& extras) {
    // vkCmdUpdateBuffer takes that many bytes.
    Target target = grid_target("vulkan", "Vulkan", vulkan_dialect(extras), 256, 65536);
    target.features.flushes_subnormals = true;
    return target;
}

Target opencl_target(bool is_nvidias) {
    return grid_target("opencl", "OpenCL", opencl_dialect(is_nvidias), 256, 1024);
}

Target gles_target() {
    return {.name = "gles",
            .features = {.has_float64 = false,
                         .has_int64 = false,
                         .can_scatter = false,
                         .flushes_subnormals = true},
            // The first bounds the temporary streams of a launch. Vertices share nothing, so each
            // pass of a reduction leaves partial results for the next.
            .limits = {.most_elements = 1 << 24,
                       .sweeps = {.enough_elements = 1 << 18, .least_work = 256, .most_steps = 256},
                       .most_table_bytes = 64 << 20},
            .traits = gles_dialect().traits(),
            .generator = std::make_shared<FeedbackGenerator>()};
}

}  // namespace fw::codegen::source
