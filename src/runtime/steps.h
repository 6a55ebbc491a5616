// Cutting a call at its reductions, as <flopwise/steps.h> describes.
#pragma once

#include <flopwise/steps.h>

#include "ir/function.h"
#include "runtime/shapes.h"

namespace fw::runtime {

struct StepPlan {
    ir::Function function;
    std::vector<Step::Input> inputs;
    Axes shape;
    Step::Combine combine = Step::Combine::none;
    std::vector<int> axes;
    std::vector<Step::Output> outputs;
};

std::vector<StepPlan> plan_steps(const ir::Function& function, const LaunchShape& shape,
                                 const Slots& slots);

}  // namespace fw::runtime
