// The one convention by which the runtime calls generated code, on every device.
#pragma once

#include <flopwise/types.h>

#include <array>
#include <cstdint>
#include <span>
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

/// Everything about a call that its code depends on. Lengths, addresses and numbers are not part.
struct Variant {
    /// One for each parameter.
    std::vector<Binding> bindings;
    int rank = 1;
    /// Some output is also an input, element for element. No other overlap reaches a device.
    bool in_place = false;

    bool operator==(const Variant&) const = default;
};

/// A parameter's value for each element: origin + the sum of place * stride over the axes.
/// For an array that is an address, in bytes. For `index()` it is the value itself, so splitting a
/// launch or reordering its axes cannot change it. A scalar has its bits in `origin`.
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

}  // namespace fw
