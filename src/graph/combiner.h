#pragma once

#include <memory>
#include <optional>

#include "ir/function.h"

namespace fw::graph {

struct RunningState;

/// Makes one item of two. An item is a value, followed by its place if one is wanted.
struct Combiner {
    enum class Kind : std::uint8_t { sum, min, max, prod, custom };

    Combiner(Kind how, DType type, std::optional<DType> place_type = std::nullopt);
    /// One that need not commute. An item is half of the function's inputs.
    explicit Combiner(ir::Function associative, std::vector<Scalar> neutral = {})
        : kind(Kind::custom), function(std::move(associative)), identity(std::move(neutral)) {}

    /// Whether even a reduction must take the items in order, as a scan does.
    bool is_ordered() const { return kind >= Kind::prod; }

    /// For those who can do better by knowing it, as a compensated sum does.
    Kind kind;
    /// Takes the earlier item and then the later, and gives one.
    ir::Function function;
    /// The item that changes no other, unless there is none.
    std::vector<Scalar> identity;
    /// What is carried along in order, if an item would not do.
    std::shared_ptr<const RunningState> state = nullptr;
};

/// The outcome of a sum, min, max or product of nothing.
Scalar identity_of(Combiner::Kind kind, DType type);

}  // namespace fw::graph
