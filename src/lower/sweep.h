#pragma once

#include "graph/fusion.h"

namespace fw::lower {

/// One launch of a graph::Fusion with reductions, written as a map that any device can run.
///
/// Each element of the launch walks along one reduced axis and accumulates the terms that it meets.
/// `lanes` neighbours share a stretch of that axis, taking every `lanes`th place each, so that
/// together they read memory in order. Like a Variant, it holds no length or address.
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

        bool operator==(const Source&) const = default;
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

    bool operator==(const Sweep&) const = default;
};

/// These follow the function's own parameters. Then, for each source that moves, come
/// an array's starting offset and the strides: axis 0 is the walk's, and 1 the components'.
enum SweepParameter : std::uint8_t {
    lane_number,
    remaining_length,  ///< From the start of the stretch to the end of the axis.
    stretch_length,
    sweep_parameter_count,
};

/// The function that does it. Its terms and totals have become arrays, or are unused.
ir::Function apply_sweep(const ir::Function& function, const Sweep& sweep);

}  // namespace fw::lower
