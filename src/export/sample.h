#pragma once

#include "codegen/target.h"
#include "runtime/kernel.h"

namespace fw::emit {

/// The function and the variant of each launch that a kernel would make on large dense arrays of
/// its declared types. Nothing has been bound or lowered.
std::vector<Code> sample_launches(const runtime::Kernel& original, const Target& target);

}  // namespace fw::emit
