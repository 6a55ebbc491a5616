#include "linalg/shapes.h"
#include "runtime/plan/launch_axes.h"

namespace fw::linalg {
namespace {

int batch_axes(const Array& array) {
    return std::max(array.rank() - 2, 0);
}

/// Its matrices, as one batch with that length and stride.
void restack(Array& array, std::int64_t length, std::int64_t stride) {
    const auto keep_last_two = [](Axes& axes, std::int64_t first) {
        const std::array all{first, axes[axes.size() - 2], axes[axes.size() - 1]};
        axes.clear();
        for (const std::int64_t value : all) axes.push_back(value);
    };
    keep_last_two(array.shape, stride != 0 ? length : 1);
    keep_last_two(array.strides, stride);
}

/// One tall product in place of many with the same b.
Job folded(Job job) {
    const auto is_stacked = [&](const Array& array) {
        return array.shape[0] > 1 &&
               (array.shape[1] == 1 || array.strides[0] == array.shape[1] * array.strides[1]);
    };
    if (job.b.shape[0] > 1 || !is_stacked(job.a) || !is_stacked(job.c)) return job;
    for (Array* array : {&job.a, &job.c}) {
        if (array->shape[1] == 1) array->strides[1] = array->strides[0];
        array->shape[1] *= std::exchange(array->shape[0], 1);
    }
    return job;
}

/// The methods are at their best with c in rows.
Job in_rows(const Job& job) {
    if (is_row_major(job.c)) return job;
    return folded({job.queue, job.b.transposed(1, 2), job.a.transposed(1, 2),
                   job.c.transposed(1, 2), job.alpha, job.beta, job.is_in_order});
}

}  // namespace

void for_each_job(Job whole, FunctionRef<void(const Job&)> visit) {
    Array& a = whole.a;
    Array& b = whole.b;
    Array& c = whole.c;
    // A vector is a row on the left, and a column on the right.
    if (b.rank() == 1) {
        b = b.with_new_axis(1);
        c = c.with_new_axis(c.rank());
    }
    if (a.rank() == 1) {
        a = a.with_new_axis(0);
        c = c.with_new_axis(c.rank() - 1);
    }
    const std::array arrays{&a, &b, &c};
    if (c.rank() == 2) {
        for (Array* array : arrays) restack(*array, 1, 0);
        return is_row_major(c) ? visit(whole) : visit(in_rows(whole));
    }
    std::array<Operand, 3> operands;
    Launch batches{.rank = batch_axes(c), .operands = operands};
    std::ranges::copy(c.shape.first(batches.rank), batches.shape.begin());
    for (std::size_t i = 0; i < arrays.size(); ++i) {
        operands[i].origin = arrays[i]->origin;
        for (int own = 0, axis = batches.rank - batch_axes(*arrays[i]); axis < batches.rank;
             ++own, ++axis) {
            if (arrays[i]->shape[own] > 1) operands[i].strides[axis] = arrays[i]->strides[own];
        }
    }
    runtime::simplify_axes(batches, 2);
    const std::span lengths = std::span(batches.shape).first(batches.rank);
    runtime::move_inward(batches,
                         static_cast<int>(std::ranges::max_element(lengths) - lengths.begin()));
    const int inner = batches.rank - 1;
    for (std::size_t i = 0; i < arrays.size(); ++i)
        restack(*arrays[i], batches.row_length(), operands[i].strides[inner]);
    for (std::int64_t number = 0; number < batches.elements() / batches.row_length(); ++number) {
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            arrays[i]->origin = operands[i].origin;
            for (std::int64_t rest = number, axis = 0; axis < inner; rest /= batches.shape[axis++])
                arrays[i]->origin += rest % batches.shape[axis] * operands[i].strides[axis];
        }
        visit(in_rows(folded(whole)));
    }
}

}  // namespace fw::linalg
