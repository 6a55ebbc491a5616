#pragma once

#include "cli/commands.h"
#include "cli/values.h"

namespace fw::cli {

/// A kernel's inputs, from the command line.
class Inputs {
public:
    /// Gives the text for an input from the text given, which may be empty.
    using Completer = std::function<std::string(const ir::Parameter&, const std::string&)>;

    Inputs(const runtime::Kernel& kernel, const InputRequest& request,
           const Completer& complete = nullptr);

    runtime::Call call() { return {.arguments = arguments_, .shape = shape_}; }

private:
    std::vector<runtime::Argument> arguments_;
    std::optional<runtime::Axes> shape_;
};

}  // namespace fw::cli
