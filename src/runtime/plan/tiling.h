// The geometry of one pass of a reduction.
#pragma once

#include "codegen/target.h"

namespace fw::runtime {

/// What is known of the terms that a walk adds up, or of a map's elements.
struct TermProfile {
    /// Of one, by ir::cost_of.
    double cost = 0;
    bool has_doubles = false;
    /// A member that left on a failed check would leave its team waiting.
    bool can_fault = false;
    /// Unless it need not leave, since no value can make it hang or trap.
    bool can_outlast_fault = false;
    /// Whether it has random numbers that neighbours could draw together.
    bool draws = false;
    /// It has no loops, and no effects but its outputs, so its code can be copied.
    bool is_straight = false;
    /// Its reads at offsets of its own.
    int gathers = 0;
    /// The reductions that one walk carries, or 1 if there are none.
    int totals = 1;
    /// Of an ordered pass: the words of its state, of what a team must keep of a place until it
    /// knows the carry, and of a place's outputs.
    int state_words = 0;
    int item_words = 0;
    int output_words = 0;
    /// Whether they count what a selection keeps.
    bool selects = false;
    /// Whether they differ from place to place along the walk.
    bool varies = false;
    /// Whether the pass could find the carries itself, and so be the only one.
    bool may_be_alone = false;
};

/// How one launch covers a reduced axis: in `parts` stretches, each shared among `lanes`.
struct ReductionTiling {
    int axis = 0;
    std::int64_t length = 0;
    std::int64_t stretch = 0;
    std::int64_t parts = 1;
    int lanes = 1;
    bool is_team = false;
    int unrolled = 0;
    /// If the arrays allow.
    int neighbours = 1;
    /// Of one lane's share of a stretch, if it is known.
    double cost = 0;
    /// `unrolled` is the whole length.
    bool is_unrolled_whole = false;
    /// Each lane takes its share of the stretch in one piece, and they leave one result.
    bool is_ordered = false;
    /// A few totals lie side by side in memory, so their lanes alternate in the launch.
    bool is_interleaved = false;
    /// As in lower::Sweep.
    int run = 0;
    int shelf_slots = 0;

    /// The partial results that each stretch leaves.
    int results_per_part() const { return is_team || is_ordered ? 1 : lanes; }
    std::int64_t results() const { return parts * results_per_part(); }
    /// Its share of Variant::copies. A lightly unrolled loop still wants many registers.
    int copies() const { return is_unrolled_whole || unrolled > 2 ? unrolled : 1; }
    /// The same stretches, over only a part of the axis.
    ReductionTiling shortened(std::int64_t new_length) const;
};

/// `strides` are those of the array that matters most, or zeros. Some axis must be reduced.
ReductionTiling choose_tiling(const Axes& domain, AxisSet reduced, const PerAxis& strides,
                              const TermProfile& profile, const SweepLimits& limits);

/// Others that a CPU might do better with. A register has that many lanes.
std::vector<ReductionTiling> rival_tilings(const Axes& domain, AxisSet reduced,
                                           const TermProfile& profile, const SweepLimits& limits,
                                           int register_lanes);

/// These define the results of `reproducible`, so they must never change.
constexpr int fixed_steps = 64;
constexpr int fixed_lanes = 32;

/// One whose order of additions depends only on the shape and the axes. They must not have been
/// merged.
ReductionTiling fixed_tiling(const Axes& domain, AxisSet reduced, const SweepLimits& limits);

/// A CPU selects from this many elements in about the time that it takes to hear from other cores.
constexpr std::int64_t shortest_to_post = 2048;

/// For a pass that keeps the order along that axis. If it `is_fixed`, the stretches depend only on
/// the length.
ReductionTiling ordered_tiling(const Axes& domain, int axis, const PerAxis& strides,
                               const TermProfile& profile, const Target& target, bool is_fixed);

}  // namespace fw::runtime
