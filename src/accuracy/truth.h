#pragma once

#include <map>

#include "accuracy/race_finder.h"
#include "accuracy/tracer.h"
#include "graph/schedule.h"
#include "runtime/call/arguments.h"

namespace fw::accuracy {

/// What a call would give if its floats were wider. Outputs go by their parameters' numbers.
class Truth {
public:
    /// The slots hold only inputs, on the host. This computes every reduction and every stored
    /// value in full.
    Truth(const graph::Graph& graph, const runtime::Slots& slots, const graph::Shapes& shapes,
          bool flushes_subnormals);

    /// An output's elements at those places in C order, which must rise.
    std::vector<Wide> values(std::uint32_t output, std::span<const std::int64_t> places) const;
    /// One of them, with its error traced.
    Number trace(std::uint32_t output, std::int64_t place, Tracer& tracer) const;
    /// Runs every element, in order, and gives the first race in each array.
    std::map<std::uint32_t, Race> races() const;

private:
    class Slice;
    class Runner;

    void reduce(graph::Id id);
    /// A stored value's results, or a collective node's operands.
    std::vector<std::vector<Number>> all_of(graph::Id id) const;
    void evaluate(std::uint32_t output, std::span<const std::int64_t> places, Tracer* tracer,
                  FunctionRef<void(std::size_t, const Number&)> take) const;

    const graph::Graph& graph_;
    const runtime::Slots& slots_;
    const graph::Shapes& shapes_;
    const bool flushes_subnormals_;
    const graph::Storing storing_{graph_, {}, false};
    /// In C order, with any row.
    std::map<graph::Ref, std::vector<Number>> stored_;
};

}  // namespace fw::accuracy
