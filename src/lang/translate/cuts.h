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
    /// The same, but one that has been added before is not added again.
    using Comparable =
        std::variant<graph::View, graph::Sort, graph::Select, graph::Count, graph::Measure>;
    std::uint32_t add_once(const Comparable& operation, const std::vector<std::uint32_t>& operands,
                           const ir::Parameter& result);

    /// Whether they are all a call's plain numbers.
    bool are_numbers(const ShapeSources& sources) const;

    /// Its function is left empty.
    graph::Draft draft;

private:
    ir::Builder& b_;
    std::set<std::uint32_t> results_;
    std::map<std::pair<ir::Value, ShapeSources>, std::uint32_t> outputs_;
    std::map<std::pair<Comparable, std::vector<std::uint32_t>>, std::uint32_t> known_;
};

}  // namespace fw::lang
