#pragma once

#include <optional>

#include "ir/function.h"

namespace fw::graph {

/// Makes one item of two. An item is a value, followed by its place if one is wanted.
struct Combiner {
    enum class Kind : std::uint8_t { sum, min, max };

    Combiner(Kind how, DType type, std::optional<DType> place_type = std::nullopt);

    /// For those who can do better by knowing it, as a compensated sum does.
    Kind kind;
    /// Takes both items, in either order, and gives one.
    ir::Function function;
    /// The item that changes no other.
    std::vector<Scalar> identity;
};

/// The outcome of a sum, min or max of nothing.
Scalar identity_of(Combiner::Kind kind, DType type);

}  // namespace fw::graph
