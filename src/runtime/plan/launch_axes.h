// Reshaping a launch to suit a device. Nothing here changes which value any element gets.
#pragma once

#include "codegen/launch.h"
#include "support/function_ref.h"

namespace fw::runtime {

/// Joins those of the axes that every operand walks as one. The rest get a length of 1.
void merge_axes(Axes& domain, AxisSet axes, std::span<const Operand> operands);

/// Puts the axes in the order of operand `leader`'s memory, but for any that is to be `innermost`,
/// and merges those that every operand walks as one. The launch may have no axes on the way in, but
/// must have elements.
void simplify_axes(Launch& launch, std::size_t leader, std::optional<int> innermost = std::nullopt);

/// Makes the axis the innermost.
void move_inward(Launch& launch, int axis);

/// Visits parts of at most `most_elements` that together cover the launch.
/// Its operands and shape are changed meanwhile, and restored.
void for_each_part(Launch& launch, std::int64_t most_elements,
                   FunctionRef<void(const Launch&)> visit);

}  // namespace fw::runtime
