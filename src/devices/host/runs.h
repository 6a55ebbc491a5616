// Sharing a launch among the host's cores.
#pragma once

#include "codegen/launch.h"
#include "support/function_ref.h"

namespace fw::devices {

/// Neighbouring elements along the innermost axis.
struct Run {
    PerAxis place;  ///< Of the first.
    std::int64_t count;

    std::int64_t origin_of(const Operand& operand, int rank) const {
        std::int64_t origin = operand.origin;
        for (int axis = 0; axis < rank; ++axis) origin += place[axis] * operand.strides[axis];
        return origin;
    }
};

struct Grain {
    /// Roughly how many elements a thread takes at a time. A launch of no more uses one thread.
    std::int64_t task;
    /// Longer rows are cut into columns of this width, and each column is taken from top to bottom.
    std::int64_t longest_run;
};

/// Covers the launch with runs. `visit` returns a status; the first that is not 0 stops the rest,
/// and goes to the launch's status word.
void for_each_run(const Launch& launch, Grain grain, FunctionRef<std::uint32_t(const Run&)> visit);

}  // namespace fw::devices
