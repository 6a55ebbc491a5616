#pragma once

#include <map>

#include "graph/graph.h"

namespace fw::graph {

/// A kernel as a front end writes it: one function of an element, whose values go out to each
/// operation on whole arrays and come back in.
struct Draft {
    struct Cut {
        std::string name;
        Operation operation;
        /// The function's parameters. An operand is an output, or an input that is passed on.
        std::vector<std::uint32_t> operands;
        std::vector<std::uint32_t> results;
    };

    ir::Function function = {};
    std::vector<Cut> cuts = {};
    /// The outputs that the caller never sees.
    std::vector<std::uint32_t> inner_outputs = {};
    /// For each output that need not have the launch's shape: the parameters whose shapes broadcast
    /// to its own, even if it turns out not to need their values.
    std::map<std::uint32_t, std::vector<std::uint32_t>> shaped_by = {};
};

/// Cuts the function into Maps, with each instruction in only one. With `lacks_float64`, the host
/// also takes the floats that come from the elements' indices.
Graph split(const Draft& draft, bool lacks_float64);

}  // namespace fw::graph
