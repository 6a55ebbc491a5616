#include "devices/cpu/tiled_product.h"
#include <algorithm>
#include "devices/cpu/processor.h"
#include "devices/cpu/tile_kernels.h"
#include "devices/host/host_device.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace fw::devices::cpu {
namespace {

/// In multiply-adds: a few microseconds, which is about what handing it to another core costs.
constexpr double least_task_work = 1 << 17;
/// Larger ones are split further, to even out the threads' loads.
constexpr double most_task_work = 1LL << 32;
constexpr int most_tasks_per_thread = 4;
/// What a product costs before it multiplies anything.
constexpr double overhead = 1024;

struct Panels {
    /// The rest of the cache is for the parts of a and c that pass through.
    std::unique_ptr<Memory> memory = allocate_on_host(second_cache_bytes() / 3 * 2);
};

/// Packing would cost more than it saves.
bool suits_direct(const Product& p) {
    constexpr std::int64_t few_rows = 4;
    constexpr std::int64_t small = 48;
    const bool has_dense_rows = p.n == 1 || (p.b.column_stride == 1 && p.c.column_stride == 1);
    return has_dense_rows && (p.m <= few_rows || std::max({p.m, p.n, p.k}) <= small);
}

/// How the work is shared out: whole products together, or each one cut into a grid of blocks.
struct Plan {
    Plan(const Product& p, int tile_rows, int tile_columns) : height(p.m), width(p.n) {
        const double work = overhead + 1.0 * p.m * p.n * p.k;
        const double total = work * p.batches;
        products_per_task = p.batches;
        if (total < 2 * least_task_work) return;
        const int threads = thread_count();
        const auto rounds = static_cast<int>(
            std::clamp<double>(total / most_task_work / threads, 1, most_tasks_per_thread));
        const auto tasks = static_cast<std::int64_t>(
            std::clamp<double>(total / least_task_work, 1, threads * rounds));
        products_per_task = std::max<std::int64_t>(least_task_work / work, 1);
        const std::int64_t blocks = pieces(tasks, p.batches);
        // Each block packs its own rows of a and columns of b.
        for (std::int64_t down = 1, least = INT64_MAX; down <= blocks; ++down) {
            const std::int64_t h = rounded_up(pieces(p.m, down), tile_rows);
            const std::int64_t w = rounded_up(pieces(p.n, blocks / down), tile_columns);
            constexpr int packing_cost = 16;
            const std::int64_t cost = h * w + packing_cost * (h + w);
            if (cost >= least) continue;
            least = cost;
            height = h;
            width = w;
        }
    }

    std::int64_t products_per_task;
    std::int64_t height;
    std::int64_t width;
};

template <class T>
Strided<T> matrix_of(const Matrices& all, std::int64_t batch) {
    return {reinterpret_cast<T*>(host_pointer(all.origin)) + batch * all.batch_stride,
            all.row_stride, all.column_stride};
}

template <class T>
void multiply_in_blocks(const Product& p, const TileKernels<T>& kernels) {
    const Plan plan(p, kernels.rows, kernels.columns);
    const bool is_direct = suits_direct(p) && !p.is_in_order;
    const auto packed = p.is_in_order ? kernels.packed_in_order : kernels.packed;
    const std::int64_t across = pieces(p.n, plan.width);
    const std::int64_t blocks = pieces(p.m, plan.height) * across;
    parallel_for(pieces(p.batches, plan.products_per_task) * blocks, [&](std::int64_t task) {
        const std::int64_t top = task % blocks / across * plan.height;
        const std::int64_t left = task % across * plan.width;
        const std::int64_t first = task / blocks * plan.products_per_task;
        const Memory* panels = is_direct ? nullptr : per_thread<Panels>().memory.get();
        WorkMeter& meter = WorkMeter::own();
        for (auto batch = first; batch < std::min(p.batches, first + plan.products_per_task);
             ++batch) {
            const Block<T> block{matrix_of<const T>(p.a, batch).from(top, 0),
                                 matrix_of<const T>(p.b, batch).from(0, left),
                                 matrix_of<T>(p.c, batch).from(top, left),
                                 std::min(plan.height, p.m - top),
                                 std::min(plan.width, p.n - left),
                                 p.k,
                                 static_cast<T>(p.alpha),
                                 static_cast<T>(p.beta)};
            is_direct ? kernels.direct(block, meter)
                      : packed(block, reinterpret_cast<T*>(host_pointer(panels->address)),
                               panels->size, meter);
        }
    });
}

class TiledMultiplier final : public Multiplier {
public:
    explicit TiledMultiplier(codegen::llvm::Isa isa) : isa_(isa) {}

    bool multiply(const Product& product) override {
        product.factor_type == DType::float64
            ? multiply_in_blocks(product, tile_kernels<double>(isa_))
            : multiply_in_blocks(product, tile_kernels<float>(isa_));
        return true;
    }

private:
    codegen::llvm::Isa isa_;
};

}  // namespace

std::unique_ptr<Multiplier> make_tiled_multiplier(codegen::llvm::Isa isa) {
    return std::make_unique<TiledMultiplier>(isa);
}

}  // namespace fw::devices::cpu
