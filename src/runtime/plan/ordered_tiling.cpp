#include <algorithm>
#include <bit>

#include "runtime/plan/tiling.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

/// It defines the results of `reproducible`, so it must never change.
constexpr std::int64_t fixed_stretch = 32;

/// Each lane of a register has a stretch or a row, and they are transposed as they are read.
void tile_for_vectors(ReductionTiling& tiling, std::int64_t rows, bool is_across,
                      const TermProfile& profile, const Limits& limits, bool is_fixed) {
    // Rows that give every core enough registers need no second pass.
    constexpr std::int64_t enough_rows = 256;
    constexpr std::int64_t longest_alone = 256;
    constexpr double most_unrolled_cost = 3000;
    constexpr std::int64_t fewest_to_unroll = 2048;
    const int lanes = limits.vector_bytes / (profile.has_doubles ? 8 : 4);
    if (is_across && !is_fixed &&
        tiling.length > std::int64_t{2} * limits.sweeps.most_steps_across_rows)
        tiling.stretch = limits.sweeps.most_steps_across_rows;
    if (!is_across && !is_fixed && tiling.length > longest_alone && rows < enough_rows) {
        // An odd number of cache lines apart, the lanes do not compete for one set.
        constexpr std::int64_t most_lines = 5;
        tiling.stretch =
            lanes * (std::min(tiling.length / (std::int64_t{2} * lanes * lanes), most_lines) | 1);
    }
    if (is_across || !profile.is_straight || lanes * profile.cost > most_unrolled_cost ||
        rows * tiling.length < fewest_to_unroll)
        return;
    tiling.is_unrolled_whole = tiling.stretch == tiling.length && tiling.length <= longest_step;
    tiling.unrolled = tiling.is_unrolled_whole ? static_cast<int>(tiling.length) : lanes;
}

void tile_for_threads(ReductionTiling& tiling, std::int64_t rows, bool is_across,
                      const TermProfile& profile, const Target& target) {
    constexpr std::int64_t rows_to_fill = 1 << 16;
    constexpr std::int64_t longest_for_one = 1024;
    constexpr std::int64_t shortest_run = 4;
    // While one team scans, others must be reading. But each level of a look-back is a wait.
    const bool is_huge = tiling.length > 1 << 24;
    const int largest_team = is_huge ? 256 : 128;
    constexpr double most_unrolled_cost = 128;
    const SweepLimits& limits = target.limits.sweeps;
    const bool has_team = limits.has_teams && limits.most_lanes > 1 && !profile.can_fault &&
                          !is_across && tiling.length >= shortest_run * limits.fewest_lanes;
    if (has_team) {
        const auto power_within = [](std::int64_t wanted, std::int64_t low, std::int64_t high) {
            return std::clamp(
                static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(wanted))), low,
                high);
        };
        // An odd run spreads the threads over memory's banks. Its states must fit in registers.
        const bool is_light = profile.cost <= most_unrolled_cost && profile.state_bytes <= 16;
        const std::int64_t longest_run =
            !is_light ? 3 : (profile.shared_bytes > 4 ? 7 : (is_huge ? 23 : 15));
        const std::size_t room =
            target.limits.group_memory_bytes / ((longest_run + 3) * profile.shared_bytes);
        const auto most_lanes =
            std::min<std::int64_t>(std::min(limits.most_lanes, largest_team),
                                   static_cast<std::int64_t>(std::bit_floor(room)));
        tiling.lanes = static_cast<int>(
            power_within(pieces(tiling.length, longest_run), limits.fewest_lanes, most_lanes));
        tiling.is_team = true;
        tiling.stretch =
            std::min(pieces(tiling.length, tiling.lanes) | 1, longest_run) * tiling.lanes;
    } else if (!target.features.can_scatter || rows < rows_to_fill ||
               tiling.length > longest_for_one) {
        tiling.stretch = std::min(tiling.length,
                                  target.features.can_scatter ? 4 * fixed_stretch : fixed_stretch);
    }
    if (limits.unrolled > 0 && profile.is_straight && profile.cost <= most_unrolled_cost)
        tiling.unrolled = shortest_run;
}

}  // namespace

ReductionTiling ordered_tiling(const Axes& domain, int axis, const PerAxis& strides,
                               const TermProfile& profile, const Target& target, bool is_fixed) {
    constexpr std::int64_t fewest_across = 8;
    const std::int64_t length = domain[axis];
    const std::int64_t rows = count_elements(domain.all()) / length;
    ReductionTiling tiling{.axis = axis,
                           .length = length,
                           .stretch = is_fixed ? std::min(length, fixed_stretch) : length,
                           .is_ordered = true};
    // Neighbours in memory then belong to different rows.
    bool is_across = false;
    for (int other = 0; other < domain.size(); ++other)
        is_across = is_across || (domain[other] >= fewest_across && strides[other] != 0 &&
                                  std::abs(strides[other]) < std::abs(strides[axis]));
    const SweepLimits& sweeps = target.limits.sweeps;
    if (profile.selects && sweeps.has_compress && !profile.can_fault && !is_across &&
        length >= sweeps.fewest_lanes) {
        constexpr std::int64_t longest_for_a_team = 8192;
        tiling.is_team = true;
        tiling.lanes = sweeps.fewest_lanes;
        tiling.stretch = std::min(length, longest_for_a_team);
    } else if (target.limits.vector_bytes > 0) {
        tile_for_vectors(tiling, rows, is_across, profile, target.limits, is_fixed);
    } else if (!is_fixed) {
        tile_for_threads(tiling, rows, is_across || domain.size() == most_axes, profile, target);
    }
    tiling.parts = pieces(length, tiling.stretch);
    tiling.cost = (profile.cost + 2) * static_cast<double>(pieces(tiling.stretch, tiling.lanes));
    return tiling;
}

}  // namespace fw::runtime
