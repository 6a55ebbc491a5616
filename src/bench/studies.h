#pragma once

#include "bench/race.h"
#include "bench/workload.h"

namespace fw::bench {

/// On each device, with and without transfers. Every answer is compared with the CPU's, and a
/// sample of each device's with the truth.
Study study_map(const Workload& workload, const Plan& plan);

/// Square float32 products by plain loops, and by each method on each device, without transfers.
/// A sample of every product is compared with float64 sums.
Study study_matmul(const Plan& plan);

}  // namespace fw::bench
