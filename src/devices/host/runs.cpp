#include "devices/host/runs.h"

#include <algorithm>
#include <atomic>

#include "support/arithmetic.h"
#include "support/fp_mode.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace fw::devices {

void for_each_run(const Launch& launch, Grain grain, FunctionRef<std::uint32_t(const Run&)> visit) {
    const int inner = launch.rank - 1;
    if (launch.elements() <= grain.task && is_one_run(launch, grain.longest_run)) {
        const IeeeMode mode;
        if (const auto status = visit(whole_of(launch))) *launch.status = status;
        return;
    }
    const std::int64_t width = std::min({launch.row_length(), grain.longest_run, grain.task});
    const std::int64_t columns = pieces(launch.row_length(), width);
    const std::int64_t rows = inner > 0 ? launch.shape[inner - 1] : 1;
    const std::int64_t runs = launch.elements() / launch.row_length() * columns;
    const std::int64_t runs_per_task = grain.task / width;

    std::atomic<std::uint32_t> status = 0;
    parallel_for(pieces(runs, runs_per_task), [&](std::int64_t task) {
        Run run{};
        const std::int64_t end = std::min(runs, (task + 1) * runs_per_task);
        for (std::int64_t number = task * runs_per_task; number < end; number += run.rows) {
            const std::int64_t row = number % rows;
            if (inner > 0) run.place[inner - 1] = row;
            run.rows = std::min(rows - row, end - number);
            run.place[inner] = number / rows % columns * width;
            run.count = std::min(width, launch.row_length() - run.place[inner]);
            std::int64_t outer = number / rows / columns;
            for (int axis = inner - 2; axis >= 0; --axis) {
                run.place[axis] = outer % launch.shape[axis];
                outer /= launch.shape[axis];
            }
            if (status.load(std::memory_order_relaxed) != 0) return;
            if (const std::uint32_t fault = visit(run)) status = fault;
        }
        WorkMeter::own().count(grain.work);
    });
    if (status != 0) *launch.status = status;
}

void for_each_row_in_order(const Launch& launch, std::int64_t work_of_row,
                           FunctionRef<std::uint32_t(const Run&, Ticket&)> visit) {
    std::atomic<std::uint32_t> status = 0;
    parallel_for_in_order(
        launch.elements() / launch.row_length(), [&](std::int64_t row, Ticket& ticket) {
            Run run{{}, launch.row_length()};
            for (int axis = launch.rank - 2; axis >= 0; row /= launch.shape[axis--])
                run.place[axis] = row % launch.shape[axis];
            const std::uint32_t fault = visit(run, ticket);
            // Those that follow it only report that they were stopped.
            if (std::uint32_t none = 0; fault != 0) status.compare_exchange_strong(none, fault);
            WorkMeter::own().count(work_of_row);
            return fault == 0;
        });
    if (status != 0) *launch.status = status;
}

}  // namespace fw::devices
