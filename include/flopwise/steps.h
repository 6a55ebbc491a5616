// For running a call block by block, as across the machines of a cluster.
#pragma once

#include <flopwise/kernel.h>

namespace fw {

/// One reduction or stored value of a call, or its outputs of one shape. Any block of it can be
/// computed alone, and has the indices and random numbers that it would have in the whole.
struct Step {
    /// The places `first`, `first + step` and so on of an input's axis lie along the step's `axis`.
    /// With a step of 0, there is only the first.
    struct Slice {
        std::int64_t first;
        std::int64_t step;
        int axis;
    };

    struct Input {
        /// Whether it is the result of an earlier step, or else an input of the call.
        bool is_step;
        int number;
        /// How many leading axes broadcast against `shape`, and so are cut into blocks. A step's
        /// result has lost its reduced axes if this is less than that step's rank.
        int rank;
        /// The kernel indexes it, so every block needs all of it.
        bool is_whole = false;
        /// If the formula slices or transposes it: one for each of those axes. Take that view, with
        /// a length of 1 on the step's other axes, and cut that into blocks.
        std::vector<Slice> view = {};  // NOLINT(readability-redundant-member-init): may be left out
    };

    struct Output {
        /// Its place among the call's outputs, or -1.
        int number;
        DType dtype;
        /// The length of a further, last axis, or 0.
        int row;
    };

    enum class Combine : std::uint8_t { none, sum, min, max, prod, cumsum, cumprod, select };

    /// Evaluate it on the blocks of the inputs, then the block's first place on each axis, and the
    /// block's shape as an Over.
    Kernel kernel;
    std::vector<Input> inputs;
    Shape shape;
    /// For `sum`, `min` and `max`, the first output has a length of 1 on these axes, and the step's
    /// result is those of all the blocks, combined along them. For `none` it is the first output.
    /// For the next three it is NumPy's function of that output along them, which for several is
    /// flat. For `select` it is the second output where the first, a mask over them, is not 0.
    Combine combine;
    std::vector<int> axes;
    std::vector<Output> outputs;
};

/// Takes the inputs as `evaluate` does, but only for their types and shapes, so views with strides
/// of 0 will do. Refuses a kernel that writes to a whole array, sorts or sums by key.
/// `kept` has the number of elements in each selection's result so far, and the steps end with the
/// first selection that it lacks.
FLOPWISE_API std::vector<Step> split_into_steps(const Kernel& kernel, std::span<const Arg> inputs,
                                                std::span<const std::int64_t> kept = {});

}  // namespace fw
