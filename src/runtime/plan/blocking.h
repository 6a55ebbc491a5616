// Which axis a CPU's lanes run along, and which are unrolled, by an estimate of the cycles.
#pragma once

#include "runtime/plan/loop_nest.h"

namespace fw::runtime {

struct Blocking {
    /// The nest's own, with those axes merged that can be.
    Axes domain;
    /// None if the tiling has lanes of its own, or no axis is long.
    std::optional<int> lane_axis = std::nullopt;
    /// For each axis, how many places an element takes.
    Axes places = {};
    /// For the whole nest. They are good only for comparing.
    double cycles = 0;
};

/// The best for the nest's tiling, if it has one. It weighs the operands that are described so far.
Blocking choose_blocking(const LoopNest& nest, int vector_bytes);

/// Replaces the nest's tiling, if another would be clearly quicker.
void improve_tiling(LoopNest& nest, AxisSet reduced, const TermProfile& profile,
                    const Limits& limits);

}  // namespace fw::runtime
