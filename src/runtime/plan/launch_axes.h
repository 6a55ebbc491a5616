// Reshaping a launch to suit a device. Nothing here changes which value any element gets.
#pragma once

#include "codegen/launch.h"
#include "support/function_ref.h"

namespace fw::runtime {

/// Puts the axes in the order of operand `leader`'s memory, and merges those that every operand
/// walks as one. If the innermost is then shorter than `shortest_row`, the longest takes its place.
/// The launch may have no axes on the way in, but must have elements.
void simplify_axes(Launch& launch, std::size_t leader, std::int64_t shortest_row);

/// Visits parts of at most `most_elements` that together cover the launch.
/// Its operands and shape are changed meanwhile, and restored.
void for_each_part(Launch& launch, std::int64_t most_elements,
                   FunctionRef<void(const Launch&)> visit);

}  // namespace fw::runtime
