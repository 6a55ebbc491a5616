// The one convention by which the runtime calls generated code, on every device.
#pragma once

#include <flopwise/types.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fw {

namespace devices {
class Memory;
}

constexpr int most_axes = 16;
using PerAxis = std::array<std::int64_t, most_axes>;

/// How an operand moves along the innermost axis.
enum class Access : std::uint8_t {
    scalar,     ///< It is a number, in Operand::origin.
    broadcast,  ///< It stays put.
    dense,      ///< Elements and their components follow each other without gaps.
    strided,
};

/// The bytes to which vector accesses need to be aligned.
constexpr int vector_alignment = 16;

/// What generated code may assume about one operand.
struct Binding {
    DType storage = DType::float32;
    Access access = Access::dense;
    /// It is dense, and every row starts at a multiple of `vector_alignment`.
    bool aligned = false;

    bool operator==(const Binding&) const = default;
};

/// A way to run a kernel, among which the tuner chooses. It changes no result.
struct Tuning {
    enum class Route : std::uint8_t { only, threads, vertex, fragment };

    Route route = Route::only;
    /// For each thread, vertex or fragment.
    int elements = 1;
    int group_size = 1;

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
    Tuning tuning = {};

    bool operator==(const Variant&) const = default;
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
};

struct Launch {
    /// At least 1, and no axis is empty.
    int rank = 1;
    PerAxis shape = {};
    /// One for each parameter.
    std::span<Operand> operands;
    /// Only for a kernel with checks: one that fails stores its number, plus one, here.
    std::uint32_t* status = nullptr;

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

/// The addresses that an array's elements lie between.
struct Extent {
    std::int64_t begin;
    std::int64_t end;

    std::size_t bytes() const { return static_cast<std::size_t>(end - begin); }
};

/// Of an operand with `width` components of type `storage`.
Extent extent_of(const Launch& launch, const Operand& operand, DType storage, int width);

}  // namespace fw
