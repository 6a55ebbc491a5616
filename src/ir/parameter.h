#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "support/dtype.h"

namespace fw::ir {

enum class Role : std::uint8_t {
    in,
    out,
    inout,

    // The launch supplies these.
    index,   ///< The element's place, in the launch or among the terms of a reduction.
    size,    ///< How many those are, or the length of the array `of`.
    stride,  ///< Of the array `of`, in its own elements.
    offset,  ///< Moves with the element, like an index: where it starts in the array `of`.
};

struct Parameter {
    std::string name;
    Role role = Role::in;
    DType type = DType::float32;
    int width = 1;         ///< Components per element.
    bool has_row = false;  ///< Whether the components are the last axis of its array.
    /// Of an index, size or stride: the axis, negative from the end, or none for all of them.
    std::optional<int> axis = std::nullopt;
    /// The parameter that it describes.
    std::optional<std::uint32_t> of = std::nullopt;
    /// The kernel reaches its array by offset, and not through inputs and outputs.
    bool is_indexed = false;
    /// Of a whole array: how many axes the kernel indexes. None is an axis of the launch.
    int whole_axes = 0;
    /// Of an output: its place among them as the user sees them, with any inout in between.
    int output_number = 0;
    /// Of an input: it is one number for the whole launch, and so the host can compute with it.
    bool is_number = false;
    /// The 64-bit type that it would have, if the device had that.
    std::optional<DType> stands_for = std::nullopt;
    /// The axes that the caller has in place of the row, if they are several.
    std::vector<std::int64_t> row_shape = {};
    /// It is a part of a complex number, and its name ends with ".real" or ".imag".
    bool is_complex = false;

    bool is_input() const { return role == Role::in || role == Role::inout; }
    bool is_output() const { return role == Role::out || role == Role::inout; }
    /// Whether its value is its position, which needs no memory.
    bool is_counter() const { return role == Role::index || role == Role::offset; }
};

/// The argument that a parameter is a field of, or is: "p" for "p.pos".
inline std::string_view owner_of(std::string_view name) {
    return name.substr(0, name.find('.'));
}

/// Those that are outputs, by `output_number`.
std::vector<std::uint32_t> outputs_in_order(std::span<const Parameter> parameters);

}  // namespace fw::ir
