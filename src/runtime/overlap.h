#pragma once

#include "runtime/array.h"

namespace fw::runtime {

/// Quick, and false only if the arrays share no byte.
bool may_overlap(const Array& a, const Array& b);

/// Exact. For arrays that interleave in an unusual way, it visits every element.
bool overlaps(const Array& a, const Array& b);
bool overlaps_itself(const Array& array);

}  // namespace fw::runtime
