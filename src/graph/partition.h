// Which Map each of a draft's instructions goes to.
#pragma once

#include "graph/draft.h"

namespace fw::graph {

struct Partition {
    /// What becomes one Map.
    struct Part {
        /// Of the function's outermost block, in order.
        ir::Values insts = {};
        /// The values of other parts that they use, and those of theirs that others use.
        ir::Values imports = {};
        ir::Values exports = {};
        Map::Host host = Map::Host::never;
    };

    Partition(const Draft& draft, bool lacks_float64);

    /// The first has every output with the launch's shape.
    std::vector<Part> parts;
    ir::ValueMap<std::uint32_t> part_of;
    /// By output parameter.
    std::map<std::uint32_t, std::uint32_t> part_of_output;
};

}  // namespace fw::graph
