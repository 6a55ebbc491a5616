// Scans regroup their operations, which must not cost accuracy or overflow where a loop would not.
#pragma once

#include "graph/combiner.h"
#include "ir/term.h"

namespace fw::graph {

/// Stands for the total of some items.
struct RunningState {
    /// Of an item, the state for it alone.
    ir::Function start;
    /// Of states. It has an identity.
    Combiner combiner;
    /// Of a state, the item.
    ir::Function finish;
};

/// The same combiner, with a state if it needs one. A sum of floats keeps its rounding errors, a
/// product its errors and its exponent, and one with no identity whether it has met an item.
Combiner with_state(Combiner plain);

using Item = std::vector<ir::Term>;

/// A function with an input of each type, and an output for each result.
ir::Function function_of(std::span<const DType> types, FunctionRef<Item(const Item&)> body);

}  // namespace fw::graph
