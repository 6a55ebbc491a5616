// Sharing a launch among the host's cores.
#pragma once

#include "codegen/launch.h"
#include "support/tickets.h"

namespace fw::devices {

/// Neighbouring elements along the innermost axis, in one row or in several that follow it.
struct Run {
    PerAxis place;  ///< Of the first.
    std::int64_t count;
    std::int64_t rows = 1;

    std::int64_t origin_of(const Operand& operand, int rank) const {
        std::int64_t origin = operand.origin;
        for (int axis = 0; axis < rank; ++axis) origin += place[axis] * operand.strides[axis];
        return origin;
    }
};

inline bool is_one_run(const Launch& launch, std::int64_t longest_run) {
    return launch.rank <= 2 && launch.row_length() <= longest_run;
}

/// Of such a launch.
inline Run whole_of(const Launch& launch) {
    // Braces would clear the axes that are not in use, too.
    Run run;
    run.place[0] = run.place[1] = 0;
    run.count = launch.row_length();
    run.rows = launch.rank > 1 ? launch.shape[0] : 1;
    return run;
}

struct Grain {
    /// Roughly how many elements a thread takes at a time. A launch of no more uses one thread.
    std::int64_t task;
    /// Longer rows are cut into columns of this width, and each column is taken from top to bottom.
    std::int64_t longest_run;
    /// Of a task, for the WorkMeter, unless `visit` counts all its own.
    std::int64_t work = 0;
};

/// Covers the launch with runs. `visit` returns a status; the first that is not 0 stops the rest,
/// and goes to the launch's status word.
void for_each_run(const Launch& launch, Grain grain, FunctionRef<std::uint32_t(const Run&)> visit);

/// The same, with a run and a Ticket for each row, in C order.
void for_each_row_in_order(const Launch& launch, std::int64_t work_of_row,
                           FunctionRef<std::uint32_t(const Run&, Ticket&)> visit);

/// Until one gives a status.
inline std::uint32_t for_each_row(const Run& run, int rank,
                                  FunctionRef<std::uint32_t(const Run&)> visit) {
    std::uint32_t status = 0;
    for (std::int64_t row = 0; row < run.rows && status == 0; ++row) {
        Run one{run.place, run.count};
        if (rank > 1) one.place[rank - 2] += row;
        status = visit(one);
    }
    return status;
}

}  // namespace fw::devices
