// The arguments that a reduction takes in both forms.
#pragma once

#include <span>
#include "graph/graph.h"
#include "lang/syntax/tree.h"

namespace fw::lang {

struct ReductionOptions {
    graph::AxisList axes = std::nullopt;
    bool keeps_axes = false;
    /// What a variance takes from the count.
    int ddof = 0;
    /// It gives the total so far at each place.
    bool is_running = false;
    bool may_be_empty = false;
};

/// For "min", "max" and their arg forms, and otherwise a sum.
graph::Combiner::Kind reduction_named(std::string_view name);

/// Reads `axis=`, `keepdims=` and, for a variance, `ddof=`. An argument without a name is the axis.
/// `constant` gives an expression's value, if it has one before the run.
ReductionOptions read_reduction_options(const Source& source, const Token& function,
                                        std::span<const Expr> arguments,
                                        FunctionRef<std::optional<Scalar>(const Expr&)> constant);

}  // namespace fw::lang
