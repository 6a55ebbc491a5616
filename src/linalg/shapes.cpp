#include "linalg/shapes.h"
#include "runtime/launch_plan.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::linalg {
namespace {

using runtime::Axes;

int batch_axes(const Array& array) {
    return std::max(array.rank() - 2, 0);
}

/// On one of `rank` axes of batches, to which the array's own are broadcast.
std::int64_t batch_length(const Array& array, int axis, int rank) {
    const int own = axis - (rank - batch_axes(array));
    return own < 0 ? 1 : array.shape[own];
}

/// Its matrices, as one batch with that length and stride.
void restack(Array& array, std::int64_t length, std::int64_t stride) {
    const int row = array.rank() - 2;
    array.shape =
        Axes(std::array{stride != 0 ? length : 1, array.shape[row], array.shape[row + 1]});
    array.strides = Axes(std::array{stride, array.strides[row], array.strides[row + 1]});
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

Axes product_shape(const Array& a, const Array& b) {
    const auto refuse = [&](const std::string& reason) {
        fail(ErrorKind::argument, "cannot multiply the shapes {} and {}: {}",
             shape_text(a.shape.all()), shape_text(b.shape.all()), reason);
    };
    if (a.rank() == 0 || b.rank() == 0) refuse("each needs at least one axis");
    const std::int64_t columns = a.shape[a.rank() - 1];
    const std::int64_t rows = b.shape[batch_axes(b)];
    if (columns != rows)
        refuse(fmt::format("the first has {}, but the second has {}", count_of(columns, "column"),
                           count_of(rows, "row")));
    Axes shape;
    const int rank = std::max(batch_axes(a), batch_axes(b));
    for (int axis = 0; axis < rank; ++axis) {
        const std::int64_t in_a = batch_length(a, axis, rank);
        const std::int64_t in_b = batch_length(b, axis, rank);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            refuse(fmt::format("batches of {} and of {} do not broadcast", in_a, in_b));
        shape.push_back(in_a == 1 ? in_b : in_a);
    }
    if (a.rank() > 1) shape.push_back(a.shape[a.rank() - 2]);
    if (b.rank() > 1) shape.push_back(b.shape[b.rank() - 1]);
    return shape;
}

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
    runtime::simplify_axes(batches, 2, INT64_MAX);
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
