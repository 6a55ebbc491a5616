// The geometry of one pass of a reduction.
#pragma once

#include "runtime/shapes.h"

namespace fw::runtime {

/// What is known of the terms that a walk adds up.
struct Workload {
    /// Of one, by ir::cost_of.
    double cost;
    bool has_doubles;
    /// A member that left on a failed check would leave its team waiting.
    bool can_fault;
    /// Whether it has random numbers that neighbours could draw together.
    bool draws = false;
};

/// How one launch covers a reduced axis: in `parts` stretches, each shared among `lanes`.
struct Walk {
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

    /// The partial results that each stretch leaves.
    int results_per_part() const { return is_team ? 1 : lanes; }
    /// The same stretches, over only a part of the axis.
    Walk shortened(std::int64_t new_length) const;
};

/// Joins the reduced axes that every operand walks as one. The rest get a length of 1.
void merge_reduced_axes(Axes& domain, AxisSet reduced, std::span<const Operand> operands);

/// `strides` are those of the array that matters most, or zeros. Some axis must be reduced.
Walk plan_walk(const Axes& domain, AxisSet reduced, const PerAxis& strides,
               const Workload& workload, const SweepLimits& limits);

/// One whose order of additions depends only on the shape and the axes. They must not have been
/// merged.
Walk plan_fixed_walk(const Axes& domain, AxisSet reduced, const SweepLimits& limits);

}  // namespace fw::runtime
