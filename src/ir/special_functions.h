#pragma once

#include "ir/op.h"

namespace fw::ir {

/// Those that the C library lacks, slowly, from their definitions. The interpreter's values then
/// owe nothing to the fits in src/math.
long double special_function(Op op, long double x);

}  // namespace fw::ir
