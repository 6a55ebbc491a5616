// The small kernels around a product.
#pragma once

#include "linalg/job.h"
#include "runtime/call/arguments.h"

namespace fw::linalg {

/// Runs kernel text, which is compiled once, on its inputs and then its outputs.
Event run_text(Queue& queue, const std::string& text, std::vector<runtime::Argument> arguments,
               Precision precision = Precision::precise);

inline runtime::Argument argument(const Array& array) {
    return {.array = array};
}
template <Element T>
runtime::Argument argument(T number) {
    return {.number = Scalar::of(number)};
}

/// In C order, on the queue's device.
Array copy_of(Queue& queue, const Array& array, DType type);

/// c = alpha * product + beta * c, and c = beta * c. With a beta of 0, c is not read. They are
/// bound by memory, and so lose nothing by being reproducible. For a c of integers, all are whole.
Event blend(Queue& queue, double alpha, const Array& product, double beta, const Array& c);
Event scale(Queue& queue, double beta, const Array& c);

/// Finishes the job, given a formula for its product and that formula's inputs.
Event assign_sum(const Job& job, std::string_view sum, std::vector<runtime::Argument> arguments);

/// Whether they differ nowhere by more than rounding could, beside the largest of them.
bool nearly_equal(Queue& queue, const Array& x, const Array& y);

}  // namespace fw::linalg
