// Cutting a call into steps that can each run block by block, as <flopwise/steps.h> describes.
#pragma once

#include <flopwise/steps.h>

#include "graph/draft.h"
#include "graph/shapes.h"

namespace fw::graph {

/// A Step, but for its kernel.
struct BlockStep {
    Draft draft = {};
    std::vector<Step::Input> inputs = {};
    Axes shape = {};
    Step::Combine combine = Step::Combine::none;
    std::vector<int> axes = {};
    std::vector<Step::Output> outputs = {};
};

/// `types` are those of the call's inputs.
std::vector<BlockStep> steps_by_block(const Graph& graph, const Shapes& shapes,
                                      std::span<const DType> types);

}  // namespace fw::graph
