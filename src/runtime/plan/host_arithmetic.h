#pragma once

#include "graph/fusion.h"
#include "ir/interpreter.h"

namespace fw::runtime {

/// Some Maps of plain numbers, which the host interprets. Numbers' bits are as in Operand::origin.
class HostArithmetic {
public:
    HostArithmetic(const graph::Graph& graph, std::vector<graph::Id> maps, Precision precision);

    const std::vector<graph::Id> nodes;

    /// Its inputs are Arguments and sizes.
    const graph::Fusion& fusion() const { return fusion_; }

    /// Sets one of the results for each node, or throws a check's failure. The interpreter is of
    /// the fusion's function.
    void run(ir::Interpreter& interpreter, FunctionRef<std::int64_t(graph::Id)> input,
             std::span<std::int64_t> results) const;

private:
    graph::Fusion fusion_;
};

}  // namespace fw::runtime
