// How a GPU's threads cover a launch, so that each warp touches few sectors of memory.
#pragma once

#include "runtime/plan/loop_nest.h"

namespace fw::runtime {

/// Writes out a short walk whole, if the nest is large enough to repay code of its own.
void unroll_short_walk(LoopNest& nest, const TermProfile& profile, const SweepLimits& limits);

/// For each axis, how many places a thread takes: all of a short one along which a long walk would
/// read the same array again.
Axes places_sharing_loads(const LoopNest& nest);

/// As in Variant.
std::optional<int> long_axis_of(const Launch& launch);

/// What a launch's threads read or write, as its kernel's parameters and their bindings tell.
class Traffic {
public:
    /// A thread takes that many `steps` in each array that it walks.
    Traffic(Parameters parameters, const Variant& variant, std::int64_t steps);

    /// Of the two operands, the one whose order in memory the threads had better follow.
    std::size_t better_leader(const Launch& launch, std::size_t usual, std::size_t other) const;

    /// If neighbouring threads are far apart in some array, this brings the axis on which they
    /// would be close next to the innermost. Returns a Variant's `tile_rows`.
    int tile(Launch& launch) const;

private:
    struct Stream {
        std::size_t operand;
        /// The bytes in one of its strides' units.
        int unit;
        std::int64_t accesses;
    };

    double sectors(const Launch& launch, std::size_t leader) const;

    std::int64_t steps_;
    std::vector<Stream> streams_;
};

}  // namespace fw::runtime
