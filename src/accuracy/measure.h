// Statistics of errors.
#pragma once

#include <flopwise/check.h>
#include "accuracy/wide.h"

namespace fw::accuracy {

struct Pair {
    Wide got;
    Wide expected;
};

/// Infinite if only one of them is NaN or an infinity.
double ulps_between(Pair pair, DType type);

/// Fills in the figures for `accuracy.checked` pairs of its type, and returns the number of the
/// worst, unless all are identical and exact.
std::optional<std::int64_t> measure(OutputAccuracy& accuracy,
                                    FunctionRef<Pair(std::int64_t)> pair_at);

}  // namespace fw::accuracy
