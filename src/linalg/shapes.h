#pragma once

#include "linalg/job.h"

namespace fw::linalg {

/// Cuts a product of arrays with any numbers of axes into as few jobs as their strides allow.
void for_each_job(Job whole, FunctionRef<void(const Job&)> visit);

}  // namespace fw::linalg
