// Several nodes as one function of an element.
#pragma once

#include "graph/graph.h"

namespace fw::graph {

/// The Views between a value and whatever is computed from it, the last to be applied first.
using Path = std::vector<Id>;

/// Work that can share its passes over one shape.
struct Stage {
    /// One pass. It may use the totals of those before it. A stage of ordered nodes has only one,
    /// which may use the totals so far.
    struct Phase {
        std::vector<Id> reductions = {};
        /// The Outputs and stored values that are written at every place.
        std::vector<Id> stores = {};

        bool operator==(const Phase&) const = default;
    };

    /// With none, it is a plain map that computes the results.
    std::vector<Phase> phases = {};
    /// The Outputs, stored values and totals that are written once, at the end.
    std::vector<Id> results = {};
    /// What is computed of a collective node among the results, if not the node itself.
    enum class Part : std::uint8_t { all, operands, identity } part = Part::all;

    /// The one that computes a single Output, stored value or Reduce that is not ordered; or else
    /// the operands of any other node.
    static Stage of(const Graph& graph, Id root) {
        const Node& node = graph[root];
        if (node.as<Reduce>() != nullptr && !node.is_ordered()) return {{{{root}}}};
        return {.results = {root}, .part = node.is_collective() ? Part::operands : Part::all};
    }

    bool operator==(const Stage&) const = default;
};

/// A stage's function, and what its parameters stand for.
struct Fusion {
    /// The array or number behind a parameter, as the stage's elements see it. A length, a stride
    /// or an offset has that of the array that it describes.
    struct Port {
        Ref array;
        Path path = {};
    };

    /// For each part of an item: an output for what one element gives, and an input for the
    /// outcome.
    struct Reduction {
        const Combiner* combiner;
        std::vector<std::uint32_t> terms = {};
        std::vector<std::uint32_t> totals = {};
        /// If it is ordered: whole arrays of the totals up to the end of each stretch.
        std::vector<std::uint32_t> carries = {};
        /// Likewise: whether the term is always the identity's part, as a new sum's error is.
        std::vector<bool> is_blank = {};

        bool operator==(const Reduction&) const = default;
    };

    struct Phase {
        std::vector<Reduction> reductions = {};
        std::vector<std::uint32_t> outputs = {};

        /// Its terms and its outputs.
        std::vector<std::uint32_t> computed() const;
        bool operator==(const Phase&) const = default;
    };

    /// Further parameters of an ordered stage, which the function does not use.
    struct Order {
        /// Of an element's stretch: its place among the carries, in its own row, and in the part of
        /// that row that the launch has.
        std::uint32_t stretch;
        std::uint32_t stretch_in_row;
        std::uint32_t stretch_in_launch;
        /// As in lower::LookBack.
        std::uint32_t board;
        std::uint32_t stretches;
        bool selects;
        /// The length of a selection's outputs.
        std::uint32_t room;

        bool operator==(const Order&) const = default;
    };

    ir::Function function;
    /// One for each parameter.
    std::vector<Port> ports;
    /// As in the stage, but by parameter.
    std::vector<Phase> phases;
    std::vector<std::uint32_t> results;
    std::optional<Order> order = std::nullopt;
};

/// Inlines each Map that the stage needs, once for each path, down to the nodes that are stored.
/// The graph must outlast the outcome.
Fusion fuse(const Graph& graph, const std::vector<bool>& is_stored, const Stage& stage);

}  // namespace fw::graph
