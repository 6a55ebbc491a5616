#pragma once

#include <flopwise/types.h>

#include "codegen/target.h"

namespace fw::emit {

/// The function and the variant of each launch that a kernel would make on large dense arrays of
/// its declared types. Nothing has been bound or lowered.
std::vector<Code> sample_launches(std::string text, Options options, const Target& target);

}  // namespace fw::emit
