#pragma once

#include "lower/sweep.h"
#include "runtime/shapes.h"

namespace fw::runtime {

/// Work that can share its passes over one shape.
struct Stage {
    Axes domain;
    AxisSet reduced = {};
    /// As in lower::Sweep.
    std::vector<lower::Sweep::Phase> phases = {};
    std::vector<std::uint32_t> results = {};

    /// The terms, outputs and totals that it computes.
    std::vector<std::uint32_t> computed() const;
};

/// Divides a call with reductions into as few stages as their shapes allow.
class Schedule {
public:
    Schedule(Parameters parameters, const LaunchShape& shape, bool can_scatter);

    /// The next stage, if anything is left. If `is_one_pass`, each element of the launch sees all
    /// that it reduces, and so may go on to use the totals.
    std::optional<Stage> propose(bool is_one_pass) const;
    void complete(const Stage& stage);

private:
    using Flags = std::vector<bool>;

    Stage sweep_from(std::uint32_t first, bool is_one_pass) const;
    bool is_ready(std::uint32_t i, const Stage& stage, const Flags& is_done) const;
    bool follows_from_totals(std::uint32_t output, const Flags& is_done) const;
    std::span<const std::uint32_t> sources_of(std::uint32_t i) const;

    Parameters parameters_;
    const LaunchShape& shape_;
    bool can_scatter_;
    /// Set for all but the terms, totals and outputs that are still to come.
    Flags is_done_;
};

}  // namespace fw::runtime
