#pragma once

#include "cli/commands.h"
#include "cli/values.h"

namespace fw::cli {

/// A kernel's inputs, from the command line.
class Inputs {
public:
    Inputs(const runtime::Kernel& kernel, const InputRequest& request);

    runtime::Call call() { return {.arguments = arguments_, .shape = shape_}; }

private:
    std::vector<Value> values_;
    std::vector<runtime::Argument> arguments_;
    std::optional<runtime::Axes> shape_;
};

}  // namespace fw::cli
