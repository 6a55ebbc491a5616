#pragma once

#include "runtime/plan/typed_kernel.h"

namespace fw::runtime {

/// A launch as a device takes it.
struct KernelLaunch {
    VariantCache* code;
    Variant variant;
    /// It is yet to be pointed at the operands.
    Launch launch;
    std::vector<Operand> operands;
};

/// One pass of a stage, whose operands still move over the shape that NumPy would see.
struct LoopNest {
    /// Every parameter is unused until it is described.
    LoopNest(FusedStage& fused, const Axes& shape);

    FusedStage* stage;
    Axes domain;
    std::vector<Operand> operands;
    Variant variant = {};
    /// Only its phases and results, and whether it combines or keeps values. Partial results have
    /// the domain's shape, but with `tiling.results()` on the tiling's axis.
    lower::Sweep sweep = {};
    ReductionTiling tiling = {};

    Parameters parameters() const { return stage->fusion.function.parameters; }
    bool is_result(std::uint32_t i) const;
    bool is_written_in_walk(std::uint32_t i) const;
    /// Whether it takes one step for each of the tiling's results, and not for each place.
    bool moves_by_stretch(std::uint32_t i) const;
    /// Whether it is the pass of a selection that writes what is kept.
    bool packs() const {
        return sweep.order && sweep.order->selects && !sweep.combines &&
               !sweep.phases[0].outputs.empty();
    }
    /// Keeps only some places of the walked axis, which start with a stretch.
    void take_part(std::int64_t first, std::int64_t length);
    /// Of a selection: its outputs have room for all its domain.
    void describe_room();
    /// For one that has become a part of what it was.
    void restart_count();
    /// Of the arrays that move along one of the axes, results aside.
    std::optional<std::size_t> largest_along(AxisSet axes) const;
    /// Its strides, or zeros.
    PerAxis leading_strides(AxisSet axes) const;
    /// The operand whose memory sets the order of the axes: the largest array that is walked, or a
    /// map's first output that moves with the elements, or else the first operand that does.
    std::size_t leader() const;
};

/// Turns any reduction into loops, and puts the axes in the target's order.
KernelLaunch launch_for(LoopNest nest, const Target& target);

}  // namespace fw::runtime
