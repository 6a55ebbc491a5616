// Products of integers are exact.
#pragma once

#include "linalg/job.h"

namespace fw::linalg {

/// Of a new output, and of the sums: int64, or uint64 where NumPy's is.
DType integer_type_for(const Array& a, const Array& b);

/// The narrowest float that holds every partial sum, so that any method is exact in it. It reads
/// the factors if their types leave that open.
std::optional<DType> exact_float_for(const Queue& queue, const Array& a, const Array& b);

/// For any others. The factors keep their own types, alpha is 1 and beta is 0.
Event multiply_integers(const Job& job);

}  // namespace fw::linalg
