#include <algorithm>
#include <bit>

#include "runtime/plan/tiling.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

/// It defines the results of `reproducible`, so it must never change.
constexpr std::int64_t fixed_stretch = 32;

/// Rows that give every core enough registers are not cut.
constexpr std::int64_t enough_rows = 256;
constexpr std::int64_t longest_alone = 256;

bool is_worth_unrolling(const TermProfile& profile, int steps) {
    constexpr double most_unrolled_cost = 3000;
    return profile.is_straight && steps * profile.cost <= most_unrolled_cost;
}

/// A lane's neighbouring places, for a tile that `length` has at least two of.
int run_within(std::int64_t length, int lanes) {
    // An odd number of cache lines apart, the lanes do not compete for one set.
    constexpr std::int64_t most_lines = 5;
    return lanes * static_cast<int>(std::min(length / (2L * lanes * lanes), most_lines) | 1);
}

/// The lanes of a register share a stretch, as a team. Returns whether that suits.
bool tile_for_register(ReductionTiling& tiling, std::int64_t rows, const TermProfile& profile,
                       const Limits& limits) {
    // What a team keeps must stay in its core's second cache.
    constexpr unsigned shelf_words = 64 << 10;
    const unsigned words =
        profile.selects ? 1 + profile.output_words : std::max(profile.item_words, 1);
    const std::int64_t longest =
        std::clamp<std::int64_t>(std::bit_floor(shelf_words / words), shortest_to_post, 16384);
    const int lanes = limits.sweeps.fewest_lanes;
    // Where a mask keeps whole rows, a lone lane need not even read the others.
    if (profile.selects
            ? tiling.length < lanes || !profile.varies
            : !profile.may_be_alone || tiling.length <= longest_alone || rows >= enough_rows)
        return false;
    tiling.is_team = true;
    tiling.lanes = lanes;
    if (!profile.selects) tiling.run = run_within(tiling.length / 4, lanes);
    if (!profile.selects && is_worth_unrolling(profile, lanes)) tiling.unrolled = lanes;
    const std::int64_t tile = std::int64_t{lanes} * std::max(tiling.run, 1);
    tiling.stretch = std::min(tiling.length, longest / tile * tile);
    // The last tile may be empty.
    tiling.shelf_slots = static_cast<int>((longest / tile + 1) * tile / lanes);
    return true;
}

/// Each lane of a register has a stretch or a row, and they are transposed as they are read.
void tile_for_vectors(ReductionTiling& tiling, std::int64_t rows, bool is_across,
                      const TermProfile& profile, const Limits& limits, bool is_fixed) {
    constexpr std::int64_t fewest_to_unroll = 2048;
    const int lanes = limits.vector_bytes / (profile.has_doubles ? 8 : 4);
    if (is_across && !is_fixed &&
        tiling.length > std::int64_t{2} * limits.sweeps.most_steps_across_rows)
        tiling.stretch = limits.sweeps.most_steps_across_rows;
    if (!is_across && !is_fixed && tiling.length > longest_alone && rows < enough_rows)
        tiling.stretch = run_within(tiling.length, lanes);
    if (is_across || !is_worth_unrolling(profile, lanes) || rows * tiling.length < fewest_to_unroll)
        return;
    tiling.is_unrolled_whole = tiling.stretch == tiling.length && tiling.length <= longest_step;
    tiling.unrolled = tiling.is_unrolled_whole ? static_cast<int>(tiling.length) : lanes;
}

constexpr std::int64_t shortest_run = 4;
/// Of a term that a GPU's thread has many copies of.
constexpr double most_cost_in_thread = 128;

/// A team of threads shares a tile. Returns whether that suits.
bool tile_for_group(ReductionTiling& tiling, const TermProfile& profile, const Target& target) {
    constexpr std::int64_t largest_team = 128;
    const SweepLimits& limits = target.limits.sweeps;
    // Long runs mean few waits, but few teams too. Odd ones spread the threads over memory's banks.
    const int words_of_lane = tiling.length >= 1 << 22 ? 44 : 24;
    const int words = std::max({profile.selects ? 0 : profile.item_words, profile.output_words, 1});
    const std::int64_t longest_run =
        profile.cost <= most_cost_in_thread ? std::max((words_of_lane / words - 1) | 1, 3) : 3;
    // The members also exchange states there.
    const std::int64_t words_in_group =
        longest_run * (profile.selects ? 1 : words) + profile.state_words + 8;
    const auto room = static_cast<std::int64_t>(
        std::bit_floor(target.limits.group_memory_bytes / (4 * words_in_group)));
    if (!limits.has_teams || limits.most_lanes == 1 || room < limits.fewest_lanes ||
        (profile.can_fault && !profile.can_outlast_fault) ||
        tiling.length < shortest_run * limits.fewest_lanes)
        return false;
    const auto wanted = static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(pieces(tiling.length, longest_run))));
    tiling.is_team = true;
    tiling.lanes = static_cast<int>(
        std::clamp<std::int64_t>(wanted, limits.fewest_lanes,
                                 std::min<std::int64_t>({limits.most_lanes, largest_team, room})));
    tiling.run = static_cast<int>(std::min(pieces(tiling.length, tiling.lanes) | 1, longest_run));
    tiling.stretch = std::int64_t{tiling.run} * tiling.lanes;
    return true;
}

/// Each thread has a stretch or a row.
void tile_for_threads(ReductionTiling& tiling, std::int64_t rows, const TermProfile& profile,
                      const Target& target) {
    constexpr std::int64_t rows_to_fill = 1 << 16;
    constexpr std::int64_t longest_for_one = 1024;
    if (!target.features.can_scatter || rows < rows_to_fill || tiling.length > longest_for_one)
        tiling.stretch = std::min(tiling.length,
                                  target.features.can_scatter ? 4 * fixed_stretch : fixed_stretch);
    if (target.limits.sweeps.unrolled > 0 && profile.is_straight &&
        profile.cost <= most_cost_in_thread)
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
    // A team's lanes take an axis of the launch.
    const bool may_team = !is_across && !is_fixed && domain.size() < most_axes;
    if (target.limits.vector_bytes > 0) {
        if (!may_team || !tile_for_register(tiling, rows, profile, target.limits))
            tile_for_vectors(tiling, rows, is_across, profile, target.limits, is_fixed);
    } else if (!is_fixed) {
        if (!may_team || !tile_for_group(tiling, profile, target))
            tile_for_threads(tiling, rows, profile, target);
    }
    tiling.parts = pieces(length, tiling.stretch);
    tiling.cost = (profile.cost + 2) * static_cast<double>(pieces(tiling.stretch, tiling.lanes));
    return tiling;
}

}  // namespace fw::runtime
