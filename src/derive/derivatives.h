// Functions that compute other functions' derivatives.
#pragma once

#include <span>

#include "derive/activity.h"

namespace fw::derive {

/// Replaces each Op::derivative with its value, and each Op::variable with its operand.
ir::Function with_derivatives(ir::Function function, std::span<const Activity::Link> links);

/// Each output becomes an input for its cotangent. After all the parameters comes an output for the
/// adjoint of each of those `inputs`. That of a whole array is instead an inout, to be added to;
/// and if the function writes that array, it must start as its cotangent.
ir::Function pullback(const ir::Function& function, std::span<const std::uint32_t> inputs);

/// Each output gives its tangent instead. After all the parameters comes an input for the tangent
/// of each of those `inputs`. The function must write no whole array.
ir::Function pushforward(const ir::Function& function, std::span<const std::uint32_t> inputs);

/// The derivatives of the function's one output by each of those inputs, which are not whole
/// arrays. They follow that output, or else take its place.
ir::Function gradient(const ir::Function& function, std::span<const std::uint32_t> inputs,
                      bool keeps_value);

}  // namespace fw::derive
