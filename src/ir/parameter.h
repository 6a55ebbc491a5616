#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "support/dtype.h"

namespace fw::ir {

enum class Role : std::uint8_t {
    in,
    out,
    inout,

    // The launch supplies these.
    index,   ///< The element's place in the launch, or among those that the term `of` reduces.
    size,    ///< The length of the launch, of the array `of`, or of what the term `of` reduces.
    stride,  ///< Of the array `of`, in its own elements.
    offset,  ///< Moves with the element, like an index: where it starts in the array `of`.

    // A reduction has these three in a row. lower::sweep turns them into loops.
    term,      ///< An output: what one element contributes.
    total,     ///< An input: the outcome.
    partials,  ///< Where a launch that reduces only a part leaves it.
};

struct Reduction {
    enum class Kind : std::uint8_t {
        sum,
        min,
        max,
        place,  ///< The term of the first element that gives the min or max of the term `of`.
    };
    Kind kind = Kind::sum;
    /// Negative from the end. None for all of them.
    std::optional<std::vector<int>> axes = std::nullopt;
    bool keeps_axes = false;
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
    Reduction reduction = {};  ///< Of a term.
    /// Of a term or an output that need not have the launch's shape: the arrays, indices and totals
    /// that it is computed from, whose shapes broadcast to its own.
    std::optional<std::vector<std::uint32_t>> shaped_by = std::nullopt;
    /// Of an input: it is one number for the whole launch, and so the host can compute with it.
    bool is_number = false;
    /// The 64-bit type that it would have, if the device had that.
    std::optional<DType> stands_for = std::nullopt;

    bool is_input() const { return role == Role::in || role == Role::inout; }
    bool is_output() const { return role == Role::out || role == Role::inout; }
    /// Whether its value is its position, which needs no memory.
    bool is_counter() const { return role == Role::index || role == Role::offset; }
};

constexpr std::uint32_t total_of(std::uint32_t term) {
    return term + 1;
}
constexpr std::uint32_t partials_of(std::uint32_t term) {
    return term + 2;
}

/// The outcome of a sum, min or max of nothing.
Scalar identity_of(Reduction::Kind kind, DType type);

}  // namespace fw::ir
