#pragma once

#include "lower/sweep.h"
#include "runtime/operands.h"
#include "runtime/routine.h"
#include "runtime/walk.h"

namespace fw::runtime {

/// One launch of a reduction. It starts with operands that move over the terms' own shape, and
/// turns them into those of a lower::Sweep.
struct Pass {
    /// Every parameter is unused until it is described.
    Pass(Parameters function_parameters, const Axes& shape);

    /// The strides of the first input array that moves along one of the axes, or zeros.
    PerAxis leading_strides(AxisSet axes) const;

    /// The sweep's phases and results must be set.
    bool writes(std::uint32_t i) const;

    /// Completes the sweep, whose phases and results must be set. Any partials among the results
    /// have the domain's shape, but with `walk.parts * walk.results_per_part()` on the walk's axis.
    void follow(const Walk& walk);

    /// `all` are the parameters of the function with the sweep applied. The launch has this pass's
    /// operands.
    Launch launch_on(const devices::Device& device, Parameters all, const Walk& walk);

    Parameters parameters;
    Axes domain;
    lower::Sweep sweep = {};
    std::vector<Operand> operands;
    Variant variant = {};

private:
    bool is_written_in_walk(std::uint32_t i) const;
    /// Whether it moves by `size` along the walk, from a whole number of the walk's neighbours.
    bool is_aligned(const Operand& operand, const Walk& walk, int size) const;
    /// Whether every array that moves along the walk can be read a vector at a time.
    bool walks_in_vectors(const Walk& walk) const;
    /// Appends an operand for each parameter that the sweep added.
    void describe_added(Parameters all, const Walk& walk, const std::vector<Operand>& starts);

    /// For each operand, its strides along the walk, and along the lanes.
    std::vector<std::int64_t> walk_strides_;
    std::vector<std::int64_t> lane_strides_;
};

}  // namespace fw::runtime
