#include "runtime/plan/coalescing.h"

#include <algorithm>
#include <bit>
#include <set>

#include "runtime/plan/launch_axes.h"

namespace fw::runtime {
namespace {

constexpr int warp_size = 32;
constexpr int sector_bytes = 32;
/// Fewer terms are over before another kernel could have been compiled.
constexpr std::int64_t fewest_terms = 1 << 16;
/// Of all the copies of a body together, by ir::cost_of.
constexpr double most_copied_cost = 1024;

bool is_worth_unrolling(const LoopNest& nest, const TermProfile& profile, std::int64_t copies) {
    return profile.is_straight && count_elements(nest.domain.all()) >= fewest_terms &&
           static_cast<double>(copies) * profile.cost <= most_copied_cost;
}

}  // namespace

void unroll_short_walk(LoopNest& nest, const TermProfile& profile, const SweepLimits& limits) {
    ReductionTiling& tiling = nest.tiling;
    if (tiling.length < 2 || tiling.length > longest_step || tiling.lanes > 1 || tiling.parts > 1 ||
        !is_worth_unrolling(nest, profile, tiling.length))
        return;
    tiling.is_unrolled_whole = true;
    tiling.unrolled = static_cast<int>(tiling.length);
    tiling.neighbours = limits.neighbours;
}

Axes places_sharing_loads(const LoopNest& nest) {
    constexpr std::int64_t most_places = 8;
    const ReductionTiling& tiling = nest.tiling;
    const PerAxis leading = nest.leading_strides(1U << tiling.axis);
    Axes places = nest.domain;
    std::int64_t copies = 1;
    for (int axis = 0; axis < places.size(); ++axis) {
        const auto is_read_again = [&](const Operand& operand) {
            return operand.strides[axis] == 0 && operand.strides[tiling.axis] != 0 &&
                   operand.reach.bytes() >= fewest_terms;
        };
        const std::int64_t all = copies * places[axis];
        const bool shares = tiling.length > longest_step && axis != tiling.axis &&
                            all <= most_places && (!tiling.is_interleaved || leading[axis] == 0) &&
                            std::ranges::any_of(nest.operands, is_read_again) &&
                            is_worth_unrolling(nest, nest.stage->profile, all * tiling.copies());
        if (!shares) places[axis] = 1;
        copies *= places[axis];
    }
    return places;
}

std::optional<int> long_axis_of(const Launch& launch) {
    const std::span shape = std::span(launch.shape).first(launch.rank);
    const auto longest = std::ranges::max_element(shape);
    if (launch.elements() < fewest_terms || *longest <= 4 * shape.back()) return std::nullopt;
    return static_cast<int>(longest - shape.begin());
}

Traffic::Traffic(Parameters parameters, const Variant& variant, std::int64_t steps)
    : steps_(steps) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ir::Parameter& parameter = parameters[i];
        if (variant.bindings[i].access != Access::strided) continue;
        if (!parameter.is_counter()) streams_.push_back({i, 1, 1});
        if (parameter.role == ir::Role::offset && parameter.of)
            streams_.push_back({i, size_of(variant.bindings[*parameter.of].storage), steps});
    }
}

/// That the first warp touches.
double Traffic::sectors(const Launch& launch, std::size_t leader) const {
    std::vector operands(launch.operands.begin(), launch.operands.end());
    Launch ordered = launch;
    ordered.operands = operands;
    simplify_axes(ordered, leader, std::nullopt);
    double total = 0;
    for (const auto [operand, unit, accesses] : streams_) {
        std::set<std::int64_t> touched;
        for (std::int64_t lane = 0; lane < warp_size; ++lane) {
            std::int64_t offset = 0;
            for (std::int64_t axis = ordered.rank, rest = lane; axis-- > 0;
                 rest /= ordered.shape[axis])
                offset += rest % ordered.shape[axis] * operands[operand].strides[axis];
            touched.insert(offset * unit / sector_bytes);
        }
        total += static_cast<double>(accesses * std::ssize(touched));
    }
    return total;
}

std::size_t Traffic::better_leader(const Launch& launch, std::size_t usual,
                                   std::size_t other) const {
    const bool is_better = launch.rank > 1 && launch.elements() >= fewest_terms &&
                           sectors(launch, other) <= sectors(launch, usual);
    return is_better ? other : usual;
}

int Traffic::tile(Launch& launch) const {
    constexpr std::int64_t most_rows = 32;
    // Threads are numbered in 32 bits, those beyond a tile's edge too.
    constexpr std::int64_t most_elements = 1 << 29;
    const int inner = launch.rank - 1;
    if (launch.elements() < fewest_terms || launch.elements() > most_elements) return 1;
    for (const Stream& stream : streams_) {
        // Beside a long walk, what is touched once does not matter.
        if (stream.accesses * longest_step < steps_) continue;
        const auto bytes = [&](int axis) {
            return std::abs(launch.operands[stream.operand].strides[axis]) * stream.unit;
        };
        for (int axis = 0; axis < inner; ++axis) {
            if (bytes(axis) == 0 || bytes(axis) > sector_bytes / 2 || bytes(axis) >= bytes(inner))
                continue;
            const auto rows = static_cast<int>(std::bit_floor(
                static_cast<std::uint64_t>(std::min(launch.shape[axis], most_rows))));
            // The rows must be long enough to fill a tile.
            if (launch.shape[inner] * rows < most_rows * warp_size) continue;
            move_inward(launch, axis);
            move_inward(launch, inner - 1);
            return rows;
        }
    }
    return 1;
}

}  // namespace fw::runtime
