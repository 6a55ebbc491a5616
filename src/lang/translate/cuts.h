#pragma once

#include <set>

#include "graph/draft.h"
#include "ir/builder.h"

namespace fw::lang {

/// The parameters that give a value its shape, even if it turns out not to need their values.
using ShapeSources = std::set<std::uint32_t>;

/// Passes values out of the function that is being built to operations on whole arrays, and their
/// results back in.
class Cuts {
public:
    explicit Cuts(ir::Builder& builder) : b_(builder) {}

    /// The parameter for a value as an operand: an output, or the input that it is.
    std::uint32_t pass_out(ir::Value value, const ShapeSources& sources, std::string_view name);
    /// The same, but always an output.
    std::uint32_t add_output(ir::Value value, const ShapeSources& sources, std::string_view name);

    /// Returns the input that has its result.
    std::uint32_t add(graph::Operation operation, std::vector<std::uint32_t> operands,
                      ir::Parameter result);
    /// The same, but a view that has been taken before is not added again.
    std::uint32_t add_view(const graph::View& view, const std::vector<std::uint32_t>& operands,
                           const ir::Parameter& result);

    /// Whether they are all a call's plain numbers.
    bool are_numbers(const ShapeSources& sources) const;

    /// Its function is left empty.
    graph::Draft draft;

private:
    ir::Builder& b_;
    std::map<std::pair<ir::Value, ShapeSources>, std::uint32_t> outputs_;
    std::map<std::pair<graph::View, std::vector<std::uint32_t>>, std::uint32_t> views_;
};

}  // namespace fw::lang
