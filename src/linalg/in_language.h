// The methods that are written in the kernel language.
#pragma once

#include "linalg/job.h"

namespace fw::linalg {

/// Each element of c walks along a row of a and down a column of b.
Event multiply_naively(const Job& job);

/// Lays b's columns out as rows, and then each element of c is a sum along two runs of memory.
Event multiply_transposed(const Job& job);

/// Those of a and of b, each along a last axis, so that together they broadcast to every term.
std::pair<Array, Array> rows_and_columns(const Job& job);

}  // namespace fw::linalg
