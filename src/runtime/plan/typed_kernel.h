#pragma once

#include "graph/schedule.h"
#include "ir/analysis.h"
#include "lower/sweep.h"
#include "runtime/call/shapes.h"
#include "runtime/compile/variant_cache.h"
#include "runtime/placement/cost_model.h"
#include "runtime/plan/host_arithmetic.h"
#include "runtime/plan/tiling.h"

namespace fw::runtime {

/// One stage of a graph, and the functions that have been made of it.
class FusedStage {
public:
    explicit FusedStage(graph::Fusion fused);

    const graph::Fusion fusion;
    const TermProfile profile;
    /// Printed lines come in order only from one lane.
    const bool prints;
    /// By parameter: whether the passes need it, and whether the results do.
    const std::vector<bool> is_walked;
    const std::vector<bool> is_read_at_end;
    /// Of an ordered stage: whether the terms need it, and whether the outputs do.
    const std::vector<bool> is_in_terms;
    const std::vector<bool> is_in_outputs;

    VariantCache& code_for(const lower::Sweep& sweep);

private:
    OnceMap<lower::Sweep, VariantCache> code_;
};

/// A kernel's graph for one set of types, and all that follows from it whatever the lengths are.
/// Any thread may use it.
class TypedKernel {
public:
    TypedKernel(graph::Graph translated, Precision wanted);

    /// What is fused, once it is settled which products go to a library and which masks are stored.
    struct Strategy {
        const graph::Storing storing;
        const graph::Dependencies dependencies;
        OnceMap<graph::Stage, FusedStage> stages = {};
    };

    const graph::Graph graph;
    const Precision precision;
    const bool is_elementwise = graph.is_elementwise();
    const bool has_loops =
        graph.any_body([](const ir::Function& body) { return contains(body, ir::Op::loop); });
    const graph::LaunchRule rule{graph};
    /// With any, it runs in rounds.
    const std::vector<graph::Id> measures = graph.measures();
    /// The bounds of subscripts, and the further numbers that devices read.
    const HostArithmetic bounds;
    const HostArithmetic numbers;
    const CostModel cost_model{graph, precision};

    /// Checks the arguments, as `find_shapes` does. `known` has any Measures that have been taken.
    CallShapes shapes_for(const Slots& slots, const std::optional<Axes>& given,
                          graph::Shapes::Bounds known = {}) const;

    Strategy& strategy_for(const graph::Shapes& shapes,
                           const std::vector<graph::Id>& stored_masks = {}) const;
    FusedStage& fused(Strategy& strategy, const graph::Stage& stage) const;

private:
    mutable OnceMap<std::pair<std::vector<graph::Id>, std::vector<graph::Id>>, Strategy>
        strategies_;
};

}  // namespace fw::runtime
