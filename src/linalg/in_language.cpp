#include "linalg/in_language.h"
#include <fmt/format.h>
#include "linalg/elementwise.h"

namespace fw::linalg {
namespace {

constexpr const char* naive = R"(
void naive(const {0} a[][], const {0} b[][], int a_step, int b_step, {0} alpha, {0} beta, {1} {0} c) {{
    int row = index(0) * a_step + index(1), top = index(0) * b_step, column = index(2);
    {0} sum = 0;
    for (int p = 0; p < a[0].length(); p++) sum += a[row][p] * b[top + p][column];
    c = alpha * sum{2};
}})";

/// The matrices, one below another.
Array stacked(Queue& queue, const Array& matrices) {
    const bool is_in_step =
        matrices.shape[0] == 1 || matrices.strides[0] == matrices.shape[1] * matrices.strides[1];
    Array stack = is_in_step ? matrices : copy_of(queue, matrices, matrices.type);
    stack.shape = Axes(std::array{stack.shape[0] * stack.shape[1], stack.shape[2]});
    stack.strides = Axes(std::array{stack.strides[1], stack.strides[2]});
    return stack;
}

/// A copy pays only if it is read several times.
Array in_runs(Queue& queue, const Array& lines, std::int64_t readings) {
    // A CPU's copies of the code share their loads, and transpose them in registers.
    // On a GPU, short lines share their sectors.
    const bool shares =
        queue.device.target.limits.vector_bytes > 0 || lines.shape[2] <= longest_step;
    const std::int64_t few = shares ? longest_step : 4;
    return readings <= few || lines.strides[2] == size_of(lines.type)
               ? lines
               : copy_of(queue, lines, lines.type);
}

}  // namespace

Event multiply_naively(const Job& job) {
    const bool adds = job.beta != 0;
    const auto step = [](const Array& matrices) {
        return argument(matrices.shape[0] > 1 ? matrices.shape[1] : 0);
    };
    return run_text(
        job.queue,
        fmt::format(naive, job.c.type == DType::float64 ? "double" : "float",
                    adds ? "inout" : "out", adds ? " + beta * c" : ""),
        {argument(stacked(job.queue, job.a)), argument(stacked(job.queue, job.b)), step(job.a),
         step(job.b), argument(job.alpha), argument(job.beta), argument(job.c)},
        job.is_in_order ? Precision::reproducible : Precision::precise);
}

std::pair<Array, Array> rows_and_columns(const Job& job) {
    return {in_runs(job.queue, job.a, job.n()).with_new_axis(2),
            in_runs(job.queue, job.b.transposed(1, 2), job.m()).with_new_axis(1)};
}

Event multiply_transposed(const Job& job) {
    const auto [rows, columns] = rows_and_columns(job);
    return assign_sum(job, "sum(rows * columns, axis=-1)", {argument(rows), argument(columns)});
}

}  // namespace fw::linalg
