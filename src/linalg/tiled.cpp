#include "linalg/tiled.h"
#include "linalg/elementwise.h"
#include "runtime/compile/variant_cache.h"
#include "runtime/plan/operands.h"
#include "support/arithmetic.h"

namespace fw::linalg {
namespace {

namespace p = tiled_parameter;

/// From the fastest on large products to the least wasteful on small ones.
constexpr std::array known_tiles{
    Tile{128, 128, 8, 8, 16}, Tile{128, 128, 8, 16, 8}, Tile{128, 128, 16, 8, 16},
    Tile{128, 128, 8, 8, 8},  Tile{64, 128, 8, 8, 8},   Tile{64, 64, 8, 8, 8},
    Tile{64, 64, 16, 4, 4},   Tile{16, 32, 8, 4, 4},
};
constexpr int most_bytes_of_sums = 512;
/// Fewer groups would leave a large GPU idle.
constexpr std::int64_t enough_groups = 128;

runtime::VariantCache& kernel_for(const TiledForm& form) {
    return immortal<OnceMap<TiledForm, runtime::VariantCache>>().get(
        form, [&] { return runtime::VariantCache(tiled_kernel(form)); });
}

std::int64_t groups_for(const Job& job, const Tile& tile) {
    return job.batches() * pieces(job.m(), tile.rows) * pieces(job.n(), tile.columns);
}

/// Into how many stretches k is cut, where the result alone has too few tiles.
std::int64_t stretches_for(const Job& job, const Tile& tile) {
    constexpr std::int64_t enough_threads = 1 << 18;
    constexpr std::int64_t shortest = 256;
    const std::int64_t groups = groups_for(job, tile);
    if (job.is_in_order || job.batches() > 1 || groups >= enough_groups) return 1;
    return std::max<std::int64_t>(
        std::min(enough_threads / (groups * tile.threads()), job.k() / shortest), 1);
}

/// Each stretch of that axis becomes a matrix of a batch.
Array in_stretches(Array matrix, int axis, std::int64_t first, std::int64_t length,
                   std::int64_t count) {
    matrix = matrix.slice(axis, first, length, 1);
    matrix.shape[0] = count;
    matrix.strides[0] = length * matrix.strides[axis];
    return matrix;
}

Event multiply_in_stretches(const Job& job, const Tile& tile, std::int64_t wanted) {
    const std::int64_t length = rounded_up(pieces(job.k(), wanted), tile.depth);
    const std::int64_t whole = job.k() / length;
    const Array parts = Array::allocate(
        job.queue, job.c.type, Axes(std::array{pieces(job.k(), length), job.m(), job.n()}));
    const auto multiply = [&](std::int64_t first, std::int64_t own, std::int64_t count) {
        multiply_in_tiles({job.queue, in_stretches(job.a, 2, first * length, own, count),
                           in_stretches(job.b, 1, first * length, own, count),
                           parts.slice(0, first, count, 1), 1, 0},
                          tile);
    };
    multiply(0, length, whole);
    if (job.k() % length != 0) multiply(whole, job.k() % length, 1);
    return assign_sum(job, "sum(parts, axis=0, keepdims=True)", {argument(parts)});
}

}  // namespace

std::vector<Tile> tiles_for(const Job& job) {
    const devices::Device& device = job.queue.device;
    std::vector<Tile> fitting;
    std::ranges::copy_if(known_tiles, std::back_inserter(fitting), [&](const Tile& tile) {
        // With subnormals emulated, a tile would be far too much code.
        return !(job.is_in_order && device.features.flushes_subnormals) &&
               tile.threads() <= device.limits.largest_group &&
               tile.shared_bytes(job.c.type) <= device.limits.group_memory_bytes &&
               tile.rows_each * tile.columns_each * size_of(job.c.type) <= most_bytes_of_sums;
    });
    const auto is_too_large = [&](const Tile& tile) {
        return device.features.is_software || tile.rows > 2 * job.m() ||
               tile.columns > 2 * job.n() ||
               groups_for(job, tile) * stretches_for(job, tile) < enough_groups;
    };
    // Those go last, and the smallest of them first.
    std::reverse(std::ranges::stable_partition(fitting, std::not_fn(is_too_large)).begin(),
                 fitting.end());
    return fitting;
}

std::optional<Event> multiply_in_tiles(const Job& given, const Tile& tile) {
    if (std::max({given.m() + tile.rows, given.n() + tile.columns, given.k() + tile.depth}) >
        INT32_MAX)
        return std::nullopt;
    const Job job = given.with_factors_in(given.c.type);
    if (const std::int64_t stretches = stretches_for(job, tile); stretches > 1)
        return multiply_in_stretches(job, tile, stretches);
    runtime::VariantCache& kernel =
        kernel_for({tile, job.c.type, is_row_major(job.a), !is_row_major(job.b), job.beta != 0});
    const std::vector<ir::Parameter>& parameters = kernel.function.parameters;
    std::array<Operand, p::count> operands;
    Variant variant{.bindings = std::vector<Binding>(p::count)};
    const auto pass_number = [&](int i, std::int64_t value) {
        runtime::describe_number(parameters[i], value, operands[i], variant.bindings[i]);
    };
    for (int i = p::a; const Array* array : {&job.a, &job.b, &job.c}) {
        runtime::describe_array(parameters[i], *array, 3, operands[i], variant.bindings[i]);
        operands[i].memory = array->memory();
        for (int axis = 0; axis < 3; ++axis)
            pass_number(p::strides + 3 * i + axis,
                        array->shape[axis] > 1 ? array->strides[axis] / size_of(array->type) : 0);
        ++i;
    }
    for (int i = p::alpha; const double factor : {job.alpha, job.beta}) {
        operands[i].origin = Scalar::of(factor).to(job.c.type).value().as_signed();
        variant.bindings[i++] = {job.c.type, Access::scalar};
    }
    for (int i = p::m;
         const std::int64_t length : {job.m(), job.n(), job.k(), pieces(job.k(), tile.depth)})
        pass_number(i++, length);
    Launch launch{.rank = 4,
                  .shape = {job.batches(), pieces(job.m(), tile.rows),
                            pieces(job.n(), tile.columns), tile.threads()},
                  .operands = operands};
    for (int axis = 0; axis < launch.rank; ++axis) {
        operands[p::batch + axis].strides[axis] = 1;
        variant.bindings[p::batch + axis] = {DType::int32, Access::strided};
    }
    variant.is_reproducible = job.is_in_order;
    kernel.complete(variant, launch, job.queue.device.target);
    const runtime::Built& built = kernel.tuner_for(job.queue, variant, "auto").choose(launch);
    return job.queue.submit(built.executable, launch, job.uses());
}

}  // namespace fw::linalg
