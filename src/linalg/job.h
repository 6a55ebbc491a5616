#pragma once

#include "runtime/queue/queue.h"

namespace fw::linalg {

using runtime::Array;
using runtime::Event;
using runtime::Queue;

/// c = alpha * a b + beta * c, ready for a method.
///
/// The arrays are on the queue's device, and have three axes: batch, row and column. One matrix in
/// a or b serves every batch. Nothing is empty, and c overlaps nothing. All have c's type, except
/// that a and b may both be float16 for a c of float32.
struct Job {
    Queue& queue;
    Array a;
    Array b;
    Array c;
    double alpha;
    double beta;
    /// Each sum must run from the first k to the last, with no fusing. Then alpha is 1 and beta is
    /// 0.
    bool is_in_order = false;

    std::int64_t batches() const { return c.shape[0]; }
    std::int64_t m() const { return c.shape[1]; }
    std::int64_t n() const { return c.shape[2]; }
    std::int64_t k() const { return a.shape[2]; }

    /// Into another c, whatever that holds.
    Job into(const Array& scratch) const { return {queue, a, b, scratch, alpha, 0, is_in_order}; }
    /// With copies of a and b, unless they have that type.
    Job with_factors_in(DType type) const;
    std::vector<runtime::Use> uses() const;
};

/// Whether its elements lie closer along the rows than down the columns.
bool is_row_major(const Array& matrices);

devices::Matrices matrices_of(const Array& array);

}  // namespace fw::linalg
