// One of a Program's kernels as C. Its code must have been through `for_host`.
#pragma once

#include "codegen/target.h"

namespace fw::emit {

/// Defines `fw_kernel` and that number, a function of the words, the arrays and a range of
/// elements.
std::string c_kernel(const Code& code, std::size_t number);

/// The bytes of the widest numbers in its vectors, or 0 if it has no vectors.
int widest_lane(const Code& code);

}  // namespace fw::emit
