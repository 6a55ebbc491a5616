// The one convention by which the runtime calls generated code, on every device.
#pragma once

#include <flopwise/types.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include "lower/binding.h"
#include "support/layout.h"

namespace fw {

namespace devices {
class Memory;
}

/// A way to run a kernel, among which the tuner chooses. It changes no result, beyond the order of
/// atomics.
struct Tuning {
    enum class Route : std::uint8_t { only, threads, vertex, fragment };

    Route route = Route::only;
    /// For each thread, vertex or fragment.
    int elements = 1;
    int group_size = 1;
    /// Each group adds to copies of its own of the arrays that are only tallied into.
    bool copies_tallies = false;
    /// Each group starts by pulling into its cache the arrays that all its threads will loop over.
    bool prefetches = false;
    /// Away from a stencil's edges, a thread's elements share vectors of what they read.
    bool peels = false;

    /// As `--explain` shows it and `--variant` takes it.
    std::string name() const;
    bool operator==(const Tuning&) const = default;
};

/// Everything about a call that its code depends on. Lengths, addresses and numbers are not part.
struct Variant {
    /// One for each parameter.
    std::vector<Binding> bindings;
    int rank = 1;
    /// Some output is also an input, element for element. No other overlap reaches a device.
    bool in_place = false;
    bool is_reproducible = false;
    /// It has loops, and too few elements to fill a GPU.
    bool is_sparse = false;
    /// A CPU should take one element at a time.
    bool is_scalar = false;
    /// How many places of the domain each element's code has written out, one after another.
    int copies = 1;
    /// Each of a GPU's groups takes this many rows at a time, because some array is transposed.
    int tile_rows = 1;
    /// An axis that is far longer than the rows, and so a better one for a thread to go along.
    std::optional<int> long_axis = std::nullopt;
    Tuning tuning = {};

    bool operator==(const Variant&) const = default;
};

/// The most registers of lanes that a CPU takes through code with that many copies. Either gives
/// the core independent work.
constexpr int registers_together(int copies) {
    return copies == 1 ? 4 : (copies < 4 ? 2 : 1);
}

/// Its floats fill a sector of a GPU's memory.
constexpr int small_team = 8;

/// What shapes a device's lower::Sweep. Nothing here depends on the number of cores, so neither
/// does the order of a sum.
struct SweepLimits {
    /// Powers of two. A shorter row than the fewest is left to one lane.
    int fewest_lanes = 1;
    int most_lanes = 1;
    int most_lanes_of_doubles = most_lanes;
    /// For terms that are little more than a load.
    int most_lanes_if_light = most_lanes;
    bool has_teams = false;
    /// Whether one of `small_team` lanes wastes none of a warp.
    bool has_small_teams = false;
    /// Whether neighbouring elements of a launch share their accesses to memory, as a GPU's do.
    bool has_warps = false;
    /// Whether 32 lanes can exchange values in a branch that the rest of their team skips.
    bool has_independent_warps = false;
    /// A launch with this many elements fills the device.
    std::int64_t enough_elements = 256;
    /// The same, where none of them waits for memory.
    std::int64_t enough_to_compute = enough_elements;
    /// For each element of the launch, in the units of ir::cost_of: less is not worth starting.
    double least_work = 4096;
    int most_steps = 4096;
    /// The same, for a walk down the columns of an array.
    int most_steps_across_rows = most_steps;
    /// For the lightest terms.
    int unrolled = 0;
    /// How many adjacent floats a lane should take, for the compiler to make one load of them.
    int neighbours = 1;
    /// Whether reading back what was just written is cheaper than a math function.
    bool keeps_values = false;
};

/// A parameter's value for each element: origin + the sum of place * stride over the axes.
/// For an array that is an address, in bytes. For `index()` it is the value itself, so splitting a
/// launch or reordering its axes cannot change it. A scalar has its bits in `origin`,
/// sign-extended if it is a signed integer.
struct Operand {
    /// Null for the host's own memory, and for what is not an array.
    const devices::Memory* memory = nullptr;
    std::int64_t origin = 0;
    std::int64_t component_stride = 0;
    PerAxis strides = {};
    /// Of an indexed array: the bytes that the kernel may reach.
    Extent reach = {};
};

struct Launch {
    /// At least 1, and no axis is empty.
    int rank = 1;
    PerAxis shape = {};
    /// One for each parameter.
    std::span<Operand> operands;
    /// Only for a kernel with checks: one that fails stores its number, plus one, here.
    std::uint32_t* status = nullptr;
    /// Of one element, by ir::cost_of, where the trips of its loops are known; or else 0.
    double cost = 0;
    /// Another library's stream to run on, in order with the device's queue too; or 0.
    std::uintptr_t stream = 0;

    std::int64_t row_length() const { return shape[rank - 1]; }
    std::int64_t elements() const {
        std::int64_t count = 1;
        for (int axis = 0; axis < rank; ++axis) count *= shape[axis];
        return count;
    }
};

/// Calls `visit` with the distance of each element from the origin, in C order.
template <class Visitor>
void for_each_offset(std::span<const std::int64_t> shape, std::span<const std::int64_t> strides,
                     Visitor visit) {
    for (const std::int64_t length : shape) {
        if (length == 0) return;
    }
    PerAxis place{};
    for (std::int64_t offset = 0;;) {
        visit(offset);
        auto axis = std::ssize(shape) - 1;
        for (; axis >= 0 && ++place[axis] == shape[axis]; --axis) {
            offset -= (shape[axis] - 1) * strides[axis];
            place[axis] = 0;
        }
        if (axis < 0) return;
        offset += strides[axis];
    }
}

/// Of an operand with `width` components of type `storage`.
Extent extent_of(const Launch& launch, const Operand& operand, DType storage, int width);

}  // namespace fw
