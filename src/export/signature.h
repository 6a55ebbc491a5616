// What exported code takes, and the kernel's graph for that.
#pragma once

#include <flopwise/export.h>

#include <variant>

#include "codegen/target.h"
#include "runtime/kernel.h"

namespace fw::emit {

/// A constant, or the number of the argument that gives it.
using Dimension = std::variant<std::int64_t, std::size_t>;

struct Argument {
    enum class Kind : std::uint8_t { length, uniform, array };

    Kind kind;
    /// An identifier in C.
    std::string name;
    /// Of a uniform or an array: which of the graph's parameters it is.
    std::uint32_t parameter = 0;
    /// Of an input array, less any row.
    std::vector<Dimension> shape = {};
};

class Signature {
public:
    Signature(const runtime::Kernel& original, const ExportOptions& options, const Target& target);

    /// In the order of the C function.
    const std::vector<Argument>& arguments() const { return arguments_; }
    const ir::Parameter& parameter(const Argument& argument) const {
        return graph().parameters[argument.parameter];
    }
    const graph::Graph& graph() const { return resolution_->kernel.graph; }
    const graph::LaunchRule& rule() const { return resolution_->kernel.rule; }
    /// Those of one call. Any other has the same ranks and axes.
    const graph::Shapes& sample() const { return resolution_->shapes; }
    /// The launch's shape, unless it follows from the inputs.
    const std::optional<std::vector<Dimension>>& given() const { return given_; }
    const Options& options() const { return kernel_.options(); }
    /// Whether its graph takes it that no whole array is empty.
    bool needs_elements() const { return kernel_.unit().rules() == ast::Rules::python; }
    bool is_reproducible() const { return options().precision == Precision::reproducible; }

private:
    class Reader;

    void resolve(const Target& target);
    /// For a call in which every length is that.
    void resolve(const Target& target, std::int64_t length);

    runtime::Kernel kernel_;
    std::vector<Argument> arguments_;
    std::optional<std::vector<Dimension>> given_;
    std::optional<runtime::Kernel::Resolution> resolution_;
};

}  // namespace fw::emit
