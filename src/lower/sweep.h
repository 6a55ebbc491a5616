#pragma once

#include "graph/fusion.h"

namespace fw::lower {

/// One launch of a graph::Fusion with reductions, written as a map that any device can run.
///
/// Each element of the launch walks along one reduced axis and accumulates the terms that it meets.
/// `lanes` neighbours share a stretch of that axis, taking every `lanes`th place each, so that
/// together they read memory in order. An element may also take a small block of places on the
/// other axes, which is all that it does if there is no walk. Like a Variant, it holds no address,
/// and no length but a short one.
struct Sweep {
    /// How the walk finds a parameter.
    struct Source {
        enum class Kind : std::uint8_t {
            fixed,    ///< It is the same all the way, and so an ordinary operand.
            array,    ///< By offset.
            counter,  ///< By arithmetic.
        };
        Kind kind = Kind::fixed;
        ir::Type position_type = ir::Type::int32;
        /// Of a counter: it goes up by one, from a multiple of `neighbours`.
        bool is_aligned = false;
        /// Of an array: each walk starts at a multiple of this.
        int alignment = 1;

        bool operator==(const Source&) const = default;
    };

    /// An axis on which each element takes several places: it is unrolled and jammed.
    struct BlockAxis {
        int places;
        /// They do not divide its length, so the last element starts early and repeats some work.
        bool overlaps;

        bool operator==(const BlockAxis&) const = default;
    };

    /// One walk.
    using Phase = graph::Fusion::Phase;

    /// One for each parameter.
    std::vector<Source> sources = {};
    std::vector<Phase> phases = {};
    /// The outputs and totals that are written once, at the end. If the launch reduces only a part,
    /// the totals are partial.
    std::vector<std::uint32_t> results = {};
    /// The terms are not computed, but read from an earlier launch's partials.
    bool combines = false;
    /// A costly value that the last walk needs again may wait in that walk's output, which must be
    /// stored in its own type.
    bool keeps_values = false;

    int lanes = 1;
    /// Whether the lanes merge what they found. Otherwise each has a partial result of its own.
    bool is_team = false;
    /// The steps in each trip of a loop that has no test for the end. 0 for no such loop.
    int unrolled = 0;
    /// In that loop, each lane takes this many places in a row. With more than 1, all lanes have
    /// the same start, and in every array that moves, that start is a multiple of this.
    int neighbours = 1;
    ir::Type length_type = ir::Type::int32;
    /// The walk is `unrolled` steps long, and so is no loop.
    bool is_unrolled_whole = false;
    std::vector<BlockAxis> block = {};

    /// With it, the one phase keeps the items in order. If it has outputs, they see the total so
    /// far, which starts from the carry of the stretch before.
    std::optional<graph::Fusion::Order> order = std::nullopt;
    bool has_carries = false;
    /// Or else from a LookBack with this many levels, and any carry is that into the whole launch.
    int look_back_levels = 0;
    bool has_independent_warps = false;
    /// Or else from what the teams before it post on the board. With either, any results are the
    /// totals so far.
    bool posts = false;
    /// A selection's outputs have no room for what earlier launches have kept.
    bool packs_from_zero = false;
    /// The neighbouring places that each lane of a team scans. On a GPU, that is all its share.
    int run = 0;
    /// Whether a team is the lanes of a register. Unless it has carries, each keeps up to this many
    /// places of the stretch until it knows the carry.
    bool is_register = false;
    int shelf_slots = 0;
    /// For a device that cannot scatter: each lane has one place's outputs, and walks up to it.
    bool is_by_place = false;
    /// No stretch is shorter than the others.
    bool is_even = false;

    bool changes_function() const { return !sources.empty(); }
    bool operator==(const Sweep&) const = default;
};

/// These follow the function's own parameters. Next, for each axis of the block, comes the length
/// that remains. Then each source that moves has strides, and an array a starting offset.
enum SweepParameter : std::uint8_t {
    lane_number,
    remaining_length,  ///< From the start of the stretch to the end of the axis.
    stretch_length,
    sweep_parameter_count,
};

/// The `axis` of such a stride.
enum SweepAxis : std::uint8_t { walk_axis, component_axis, first_block_axis };

/// The function that does it. Its terms and totals have become arrays, or are unused.
ir::Function apply_sweep(const ir::Function& function, const Sweep& sweep);

}  // namespace fw::lower
