// A function of one float, on all of them.
#pragma once

#include <flopwise/flopwise.hpp>
#include "harness/exact_math.h"

namespace fw::test {

struct Finding {
    float x = 0;
    /// As in a Verdict.
    double share = 0;
};

/// The input on which the function uses most of its bound, among each `step`th float. The truth is
/// flopwise's own double function, on that device if it can be, so that nothing need be copied.
Finding worst_float(const Device& device, const MathFunction& function, Precision precision,
                    std::uint32_t step);

/// A hash of the `reproducible` results on the same inputs.
std::uint64_t fingerprint(const Device& device, const MathFunction& function, std::uint32_t step);

bool flushes_subnormals(const Device& device);

}  // namespace fw::test
