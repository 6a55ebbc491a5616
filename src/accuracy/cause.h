#pragma once

#include <flopwise/check.h>
#include "accuracy/truth.h"
#include "lang/syntax/source.h"

namespace fw::accuracy {

/// What to blame for an element that is `distance` from what was expected, if anything lost a bit.
std::optional<OutputAccuracy::Cause> find_cause(const Truth& truth, std::uint32_t output,
                                                std::int64_t place, Wide distance, Tracer tracer,
                                                const lang::Source& source);

}  // namespace fw::accuracy
