#include "runtime/plan/tiling.h"
#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>
#include "ir/random.h"
#include "support/arithmetic.h"

namespace fw::runtime {
namespace {

/// Fewer steps than this for each lane would not repay merging the lanes.
constexpr int steps_per_lane = 8;
/// A shorter axis is not walked merely because it is dense: the partials would be too many.
constexpr std::int64_t shortest_preferred = 64;
/// For one element of a launch. It keeps heavy terms spread out, and under watchdogs.
constexpr double most_work = 32768;
constexpr std::int64_t most_launch_elements = 1 << 24;
/// Of loading and accumulating a term.
constexpr double overhead = 6;

std::int64_t power_below(double value) {
    return static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::min(value, 0x1p30))));
}

int choose_axis(const Axes& domain, AxisSet reduced, const PerAxis& strides) {
    const auto merit = [&](int axis) {
        const bool is_preferred = domain[axis] >= shortest_preferred && strides[axis] != 0;
        return std::tuple(reduced[axis], is_preferred,
                          is_preferred ? -std::abs(strides[axis]) : domain[axis]);
    };
    int best = 0;
    for (int axis = 1; axis < domain.size(); ++axis) {
        if (merit(axis) >= merit(best)) best = axis;
    }
    return best;
}

enum class Walk : std::uint8_t { along_rows, across_rows, across_short_rows, only_computes };

Walk choose_walk(const Axes& domain, AxisSet reduced, const PerAxis& strides, int walked,
                 const SweepLimits& limits) {
    // Fewer would not repay a further launch.
    constexpr std::int64_t fewest_to_interleave = 1 << 18;
    constexpr std::int64_t shortest_to_interleave = 1 << 12;
    if (strides == PerAxis{}) return Walk::only_computes;
    // How many totals have terms between one step of the walk and the next.
    std::int64_t width = 1;
    for (int axis = 0; axis < domain.size(); ++axis) {
        if (!reduced[axis] && strides[axis] != 0 &&
            std::abs(strides[axis]) < std::abs(strides[walked]))
            width = limits.has_warps ? width * domain[axis] : std::max(width, domain[axis]);
    }
    if (width > 1 && width >= limits.fewest_lanes) return Walk::across_rows;
    return width > 1 && limits.has_warps && domain.size() < most_axes &&
                   domain[walked] >= shortest_to_interleave &&
                   count_elements(domain.all()) >= fewest_to_interleave
               ? Walk::across_short_rows
               : Walk::along_rows;
}

ReductionTiling tiling_of(int axis, Walk walk, const Axes& domain, const TermProfile& profile,
                          const SweepLimits& limits) {
    ReductionTiling tiling{.axis = axis, .length = domain[axis], .stretch = domain[axis]};
    const double cost = profile.cost + overhead;
    const auto terms = static_cast<double>(count_elements(domain.all()));
    const bool is_across = walk == Walk::across_rows;
    const bool only_computes = walk == Walk::only_computes;
    tiling.is_interleaved = walk == Walk::across_short_rows;
    const int together = only_computes && profile.draws ? ir::elements_per_block : 1;
    const std::int64_t enough = only_computes ? limits.enough_to_compute : limits.enough_elements;
    // Merging a GPU's lanes, or what they leave, costs as much as dozens of steps.
    const double to_repay = limits.has_warps ? std::min(64.0, terms / (1 << 20)) : 1;
    const double wanted = std::max(
        {terms / static_cast<double>(enough), limits.least_work / cost, to_repay, 1.0 * together});
    const double allowed = std::max({most_work / cost, terms / most_launch_elements, 1.0});
    const std::int64_t steps = power_below(std::clamp<double>(
        wanted, 1,
        std::min<double>(allowed, is_across ? limits.most_steps_across_rows : limits.most_steps)));
    // Some more steps are better than another launch.
    const bool fills_a_gpu =
        limits.enough_to_compute < limits.enough_elements &&
        terms / static_cast<double>(tiling.length) >= static_cast<double>(limits.enough_to_compute);
    const double bearable = fills_a_gpu ? allowed : 4.0 * static_cast<double>(steps);
    const std::int64_t most_at_once = std::max(
        steps, power_below(std::min<double>({bearable, allowed, 1.0 * limits.most_steps})));

    const bool can_team = limits.has_teams && !profile.can_fault;
    const bool has_room = domain.size() < most_axes;
    const bool can_be_small = can_team && limits.has_small_teams;
    const int fewest = can_be_small ? small_team : limits.fewest_lanes;
    if (tiling.is_interleaved) {
        tiling.lanes = limits.fewest_lanes;
    } else if (!is_across && has_room &&
               tiling.length >= (can_be_small ? longest_step + 1 : fewest) &&
               (can_team || tiling.length > steps)) {
        const std::int64_t most =
            profile.has_doubles
                ? limits.most_lanes_of_doubles
                : (profile.cost <= overhead ? limits.most_lanes_if_light : limits.most_lanes);
        tiling.lanes = static_cast<int>(std::clamp<std::int64_t>(
            power_below(static_cast<double>(tiling.length) / steps_per_lane), fewest, most));
        tiling.is_team = can_team && tiling.lanes > 1;
    }
    if (tiling.length > most_at_once * tiling.lanes) tiling.stretch = steps * tiling.lanes;
    tiling.parts = pieces(tiling.length, tiling.stretch);
    tiling.cost = cost * static_cast<double>(pieces(tiling.stretch, tiling.lanes));
    // A CPU's plain loop masks each total at every step, so several totals repay more code.
    const double light =
        64 * (limits.has_warps ? 1 : std::clamp(terms / (1 << 16), 1.0, 1.0 * profile.totals));
    tiling.unrolled = static_cast<int>(power_below(limits.unrolled * std::min(1.0, light / cost)));
    if (together > 1) tiling.unrolled = together;
    if (std::int64_t{tiling.unrolled} * tiling.lanes > tiling.stretch)
        tiling.unrolled = std::min(tiling.unrolled, 1);
    const int neighbours = only_computes ? together : limits.neighbours;
    if (tiling.is_team && tiling.unrolled >= neighbours) tiling.neighbours = neighbours;
    return tiling;
}

}  // namespace

ReductionTiling ReductionTiling::shortened(std::int64_t new_length) const {
    ReductionTiling part = *this;
    part.length = new_length;
    part.parts = pieces(new_length, stretch);
    return part;
}

ReductionTiling choose_tiling(const Axes& domain, AxisSet reduced, const PerAxis& strides,
                              const TermProfile& profile, const SweepLimits& limits) {
    const int axis = choose_axis(domain, reduced, strides);
    if (count_along(domain, reduced) == 0) return {.axis = axis};
    return tiling_of(axis, choose_walk(domain, reduced, strides, axis, limits), domain, profile,
                     limits);
}

std::vector<ReductionTiling> rival_tilings(const Axes& domain, AxisSet reduced,
                                           const TermProfile& profile, const SweepLimits& limits,
                                           int register_lanes) {
    SweepLimits one_register = limits;
    one_register.fewest_lanes = one_register.most_lanes = one_register.most_lanes_of_doubles =
        one_register.most_lanes_if_light = register_lanes;
    SweepLimits one_lane = limits;
    one_lane.fewest_lanes = INT32_MAX;

    std::vector<ReductionTiling> all;
    for (int axis = 0; axis < domain.size(); ++axis) {
        if (!reduced[axis] || domain[axis] == 1) continue;
        const auto add = [&](Walk walk, const SweepLimits& own) -> ReductionTiling& {
            return all.emplace_back(tiling_of(axis, walk, domain, profile, own));
        };
        add(Walk::across_rows, limits);
        if (domain[axis] <= longest_step) {
            ReductionTiling& whole = add(Walk::along_rows, one_lane);
            whole.is_unrolled_whole = whole.parts == 1;
            if (whole.is_unrolled_whole) whole.unrolled = static_cast<int>(whole.length);
            continue;
        }
        add(Walk::along_rows, limits);
        add(Walk::along_rows, one_register);
        // Keeping a sum's error takes six operations, which more steps at a time share.
        if (domain[axis] >= std::int64_t{2} * steps_per_lane * register_lanes)
            add(Walk::along_rows, one_register).unrolled = steps_per_lane;
        // Each lane has a row, and they are transposed in registers.
        for (const Walk walk : {Walk::across_rows, Walk::along_rows})
            add(walk, one_lane).unrolled = register_lanes;
    }
    // Unrolling other axes may leave too few stretches for the cores.
    for (std::size_t i = 0, count = all.size(); i < count; ++i) {
        ReductionTiling cut = all[i];
        const std::int64_t steps = power_below(static_cast<double>(cut.stretch) / cut.lanes / 8);
        if (steps < shortest_preferred) continue;
        cut.cost *= static_cast<double>(steps * cut.lanes) / static_cast<double>(cut.stretch);
        cut.stretch = steps * cut.lanes;
        all.push_back(cut.shortened(cut.length));
    }
    return all;
}

ReductionTiling fixed_tiling(const Axes& domain, AxisSet reduced, const SweepLimits& limits) {
    ReductionTiling tiling;
    int innermost = 0;
    for (int axis = 0; axis < domain.size(); ++axis) {
        if (domain[axis] > 1) innermost = axis;
        if (reduced[axis] && (domain[axis] > 1 || !reduced[tiling.axis])) tiling.axis = axis;
    }
    if (count_along(domain, reduced) == 0) return tiling;
    tiling.length = domain[tiling.axis];
    if (tiling.axis == innermost && tiling.length > fixed_steps && domain.size() < most_axes)
        tiling.lanes = fixed_lanes;
    tiling.stretch =
        std::min<std::int64_t>(tiling.length, std::int64_t{fixed_steps} * tiling.lanes);
    tiling.parts = pieces(tiling.length, tiling.stretch);
    tiling.unrolled = std::min(limits.unrolled, 1);
    return tiling;
}

}  // namespace fw::runtime
