#pragma once

#include "cli/files.h"
#include "formats/csv.h"

namespace fw::cli {

/// A kernel's inputs, from the command line.
class Inputs {
public:
    /// Gives the text for an input from the text given, which may be empty.
    using Completer = std::function<std::string(const ir::Parameter&, const std::string&)>;

    Inputs(const runtime::Kernel& kernel, const lang::NumberedWords& source,
           const InputRequest& request, const Replacement& replacement = {},
           const Completer& complete = nullptr);

    runtime::Call call() { return {.arguments = arguments_, .shape = shape_}; }
    /// Those of `--keep`.
    const std::vector<formats::Column>& kept_columns() const { return kept_; }
    /// Drops their other rows. The numbers rise.
    void keep_only(std::span<const std::int64_t> rows);

private:
    std::vector<runtime::Argument> arguments_;
    std::optional<Axes> shape_;
    std::vector<std::vector<std::string>> texts_;
    std::vector<formats::Column> kept_;
};

}  // namespace fw::cli
