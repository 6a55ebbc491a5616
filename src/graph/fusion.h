// Several nodes as one function of an element.
#pragma once

#include "graph/graph.h"

namespace fw::graph {

/// The Views between a value and whatever is computed from it, the last to be applied first.
using Path = std::vector<Id>;

/// Work that can share its passes over one shape.
struct Stage {
    /// One pass. It may use the totals of those before it.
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

    /// The one that computes a single Reduce, Output or stored value.
    static Stage of(const Graph& graph, Id root) {
        return graph[root].as<Reduce>() != nullptr ? Stage{{{{root}}}} : Stage{.results = {root}};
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

        bool operator==(const Reduction&) const = default;
    };

    struct Phase {
        std::vector<Reduction> reductions = {};
        std::vector<std::uint32_t> outputs = {};

        /// Its terms and its outputs.
        std::vector<std::uint32_t> computed() const;
        bool operator==(const Phase&) const = default;
    };

    ir::Function function;
    /// One for each parameter.
    std::vector<Port> ports;
    /// As in the stage, but by parameter.
    std::vector<Phase> phases;
    std::vector<std::uint32_t> results;
};

/// Inlines each Map that the stage needs, once for each path, down to the nodes that are stored.
/// The graph must outlast the outcome.
Fusion fuse(const Graph& graph, const std::vector<bool>& is_stored, const Stage& stage);

}  // namespace fw::graph
