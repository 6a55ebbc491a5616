#pragma once

#include "runtime/plan/plan.h"

namespace fw::runtime {

/// A nest, and the slot of each operand that has one so far.
struct Pass : LoopNest {
    using LoopNest::LoopNest;
    std::vector<Plan::Tie> ties = {};

    /// Whether some array's elements are checked on their way in or out.
    bool has_checked_arrays() const;
    /// Moves the strides of an operand's long axes to those of the domain that are kept.
    void line_up(std::uint32_t i, AxisSet reduced, FunctionRef<bool(int)> is_long);
};

/// Gives arrays their slots, and turns passes into commands.
class PlanWriter {
public:
    PlanWriter(const TypedKernel& typed, const graph::Shapes& all_shapes, const Layouts& layouts,
               const Target& device, const std::vector<graph::Id>& stored_masks);

    const TypedKernel& kernel;
    const graph::Graph& graph = kernel.graph;
    const graph::Shapes& shapes;
    const Target& target;
    const bool in_place;
    const bool is_resident;
    TypedKernel::Strategy& strategy;
    /// The costly masks that its passes compute more than once.
    std::vector<graph::Id> repeated_masks;

    Pass pass_for(const graph::Stage& stage, const Axes& domain) const {
        return {kernel.fused(strategy, stage), domain};
    }

    std::uint32_t add_temporary(const ir::Parameter& element, Axes shape, bool is_whole);
    std::uint32_t slot_of(graph::Ref array);
    /// Has a node written straight to an Output that is only that node, which it returns.
    std::optional<graph::Id> write_to_output(graph::Id id);
    /// Null for a number.
    const Layout* layout_of(std::uint32_t slot) const;
    /// Of an array that may be a View.
    Layout layout_of(graph::Ref array) {
        return shapes.layout_of(array.node, *layout_of(slot_of(graph.base_of(array))));
    }

    void describe(Pass& pass, std::uint32_t i, int rank);
    /// As that slot's array, or as another view of it.
    void describe_as(Pass& pass, std::uint32_t i, std::uint32_t slot,
                     const Layout* view = nullptr) const;
    /// One that is written once, at the end of a reduction.
    void describe_result(Pass& pass, std::uint32_t i, AxisSet reduced);

    void add(Plan::Command command);
    void add(Pass pass, bool is_on_host = false);
    Plan finish() && { return std::move(plan_); }

private:
    void find_records(KernelLaunch& launch, std::span<const Plan::Tie> ties) const;

    const Layouts& layouts_;
    Plan plan_;
    /// Of the totals and the stored values.
    std::map<graph::Ref, std::uint32_t> slots_;
};

// The passes of a stage that has reductions, and of one that is ordered.
/// Whether each element of its launch would see all that it reduces.
bool is_one_pass(PlanWriter& writer, const graph::Stage& stage);
void add_sweeps(PlanWriter& writer, const graph::Stage& stage);
/// It adds to the stage's results any Output that it has written too.
void add_ordered(PlanWriter& writer, graph::Stage& stage);

}  // namespace fw::runtime
