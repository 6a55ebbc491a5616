#include "devices/cuda/split/split.h"
#include <algorithm>
#include <climits>
#include "devices/cuda/events.h"
#include "devices/cuda/module.h"
#include "devices/cuda/nvrtc.h"
#include "devices/cuda/split/layout.h"
#include "devices/cuda/split/source.h"
#include "support/arithmetic.h"

namespace fw::devices::cuda::split {
namespace {

/// With a shorter k, float32 is both more accurate and about as fast.
constexpr std::int64_t shortest_k = 256;
/// Along a grid's second and third axes.
constexpr std::int64_t most_groups = 65535;

template <class T>
T* on_gpu(std::int64_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool is_in_range(const Product& p) {
    const std::int64_t rows = pieces(p.m, block_lines) + cluster_size;
    const std::int64_t columns = pieces(p.n, block_lines);
    return p.k >= shortest_k && p.batches <= most_groups &&
           std::max({rows * block_lines, columns * block_lines, p.k}) <= most_groups * depth &&
           p.batches * (rows * columns + (rows + columns) * block_lines) < INT_MAX / 2;
}

class Split final : public Multiplier {
public:
    Split(const Context& context, const std::string& cubin, int multiprocessors)
        : context_(context), module_(context, cubin), clusters_(multiprocessors / cluster_size) {
        const Context::Current current(context);
        context.api.check(
            context.api.cuFuncSetAttribute(multiply_, most_dynamic_shared_bytes, shared_bytes),
            "reserve shared memory");
    }

    bool takes(DType factor_type) const override { return factor_type == DType::float32; }

    bool multiply(const Product& p) override {
        if (!is_in_range(p)) return false;
        const Context::Current current(context_);
        Factor a = factor_of(p.a, p.m, p.k, cluster_size);
        Factor b =
            factor_of({p.b.memory, p.b.origin, p.b.batch_stride, p.b.column_stride, p.b.row_stride},
                      p.n, p.k, 1);
        Result c{on_gpu<float>(p.c.origin),
                 p.c.batch_stride,
                 p.c.row_stride,
                 p.c.column_stride,
                 static_cast<int>(p.batches),
                 static_cast<float>(p.alpha),
                 static_cast<float>(p.beta)};
        const std::array memory{prepare(a, c.batches), prepare(b, c.batches)};
        Address is_fit = is_fit_->address;
        launch(judge_, {1, 1, 1}, judge_threads, 0, a, b, c.batches, is_fit, is_fit_on_host_);
        judged_->record();
        // It does nothing if the matrices are unfit, and so can be queued before that is known.
        const unsigned tiles = c.batches * (a.blocks / cluster_size) * b.blocks;
        launch(multiply_, {std::min(tiles, clusters_) * cluster_size, 1, 1}, product_threads,
               shared_bytes, a, b, c, is_fit);
        judged_->wait();
        return *is_fit_on_host_ != 0;
    }

private:
    /// Its rows are the lines.
    static Factor factor_of(const Matrices& matrices, std::int64_t lines, std::int64_t k,
                            int blocks_together) {
        return {.values = on_gpu<const float>(matrices.origin),
                .batch_stride = matrices.batch_stride,
                .line_stride = matrices.row_stride,
                .k_stride = matrices.column_stride,
                .runs_along_k = std::abs(matrices.column_stride) <= std::abs(matrices.row_stride),
                .lines = static_cast<int>(lines),
                .blocks = static_cast<int>(rounded_up(pieces(lines, block_lines), blocks_together)),
                .k = static_cast<int>(k),
                .steps = static_cast<int>(pieces(k, depth))};
    }

    /// Fills in its facts and its halves, and returns their memory.
    std::unique_ptr<Memory> prepare(Factor& factor, unsigned batches) const {
        const std::int64_t blocks = std::int64_t{batches} * factor.blocks;
        const std::int64_t halves_bytes = blocks * factor.steps * block_bytes;
        const std::size_t facts_bytes = blocks * block_lines * sizeof(Facts);
        std::unique_ptr<Memory> memory = context_.allocate(halves_bytes + facts_bytes);
        factor.halves = on_gpu<unsigned char>(memory->address);
        factor.facts = on_gpu<Facts>(memory->address + halves_bytes);
        context_.api.check(context_.api.cuMemsetD8Async(memory->address + halves_bytes, 0,
                                                        facts_bytes, context_.stream),
                           "clear memory");
        std::array<unsigned, 3> patches{
            static_cast<unsigned>(factor.blocks * (block_lines / patch_lines)),
            static_cast<unsigned>(factor.steps), batches};
        if (factor.runs_along_k) std::swap(patches[0], patches[1]);
        launch(measure_, patches, patch_threads, 0, factor);
        launch(halve_, patches, patch_threads, 0, factor);
        return memory;
    }

    template <class... Args>
    void launch(Handle kernel, std::array<unsigned, 3> groups, unsigned threads, unsigned shared,
                Args... args) const {
        std::array<void*, sizeof...(Args)> pointers{static_cast<void*>(&args)...};
        module_.launch(kernel, groups, {threads, 1, 1}, pointers.data(), shared);
    }

    const Context& context_;
    Module module_;
    unsigned clusters_;
    Handle measure_ = module_.find("measure");
    Handle halve_ = module_.find("halve");
    Handle judge_ = module_.find("judge");
    Handle multiply_ = module_.find("multiply");
    std::unique_ptr<Memory> is_fit_ = context_.allocate(sizeof(int));
    const int* is_fit_on_host_ = static_cast<int*>(context_.allocate_mapped(sizeof(int)));
    std::unique_ptr<Fence> judged_ = make_event(context_);
};

}  // namespace

std::string compile_kernels(int newest_major, CachedCompile compile) {
    return compile(NvrtcCompiler(architecture, newest_major, true), source);
}

std::unique_ptr<Multiplier> load(const Context& context, const std::string& cubin,
                                 int multiprocessors) {
    return std::make_unique<Split>(context, cubin, multiprocessors);
}

}  // namespace fw::devices::cuda::split
