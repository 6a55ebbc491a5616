#pragma once

#include "linalg/job.h"

namespace fw::linalg {

/// That of a b, by the rules of NumPy's matmul. Throws, naming both, if they do not fit.
runtime::Axes product_shape(const Array& a, const Array& b);

/// Cuts a product of arrays with any numbers of axes into as few jobs as their strides allow.
void for_each_job(Job whole, FunctionRef<void(const Job&)> visit);

}  // namespace fw::linalg
