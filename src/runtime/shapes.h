// The shapes of a call.
#pragma once

#include <bitset>
#include "runtime/arguments.h"

namespace fw::runtime {

struct LaunchShape {
    Axes axes;
    /// Some array was flat and has been read as rows, so outputs should be flat too.
    bool was_flat = false;
    /// With reductions, the shape of each parameter, less any row. Otherwise empty.
    std::vector<Axes> own = {};

    const Axes& of(std::size_t parameter) const { return own.empty() ? axes : own[parameter]; }
};

/// Broadcasts the arrays as NumPy does, and checks the outputs. Flat arrays are first viewed as
/// rows, or as the shape that they stand for, in place.
LaunchShape find_shape(Parameters parameters, const Slots& slots, const std::optional<Axes>& given);

using AxisSet = std::bitset<most_axes>;

/// The axes of a term of that shape that its reduction removes.
AxisSet reduced_axes(const ir::Parameter& term, const Axes& shape);

/// The number of elements along those axes together.
std::int64_t count_along(const Axes& shape, AxisSet axes);

/// The shape without those axes, or if `keeps_axes`, with a length of 1 on them.
Axes reduced_shape(const Axes& shape, AxisSet axes, bool keeps_axes);

}  // namespace fw::runtime
