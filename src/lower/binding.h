#pragma once

#include <cstdint>
#include <optional>
#include "support/dtype.h"

namespace fw {

/// How an operand moves along the innermost axis.
enum class Access : std::uint8_t {
    scalar,     ///< It is a number, in Operand::origin.
    indexed,    ///< The kernel computes offsets from its origin.
    broadcast,  ///< It stays put.
    dense,      ///< Elements and their components follow each other without gaps.
    strided,
};

/// The bytes to which vector accesses need to be aligned.
constexpr int vector_alignment = 16;

/// Whether a run fails, if an element of an array does not fit its parameter or the other way
/// round.
constexpr bool is_checked_on_load(DType declared, DType stored) {
    return is_integer(declared) && is_integer(stored) && !holds_all(declared, stored);
}
constexpr bool is_checked_on_store(DType declared, DType stored) {
    return is_integer(declared) && !is_float(stored) && !holds_all(stored, declared);
}

struct PlaceInRecord {
    /// The operand that starts the record, whose numbers are as large.
    std::uint32_t first;
    /// In those numbers.
    int offset;

    bool operator==(const PlaceInRecord&) const = default;
};

/// What generated code may assume about one operand.
struct Binding {
    DType storage = DType::float32;
    Access access = Access::dense;
    /// It is dense or indexed, and every row starts at a multiple of `vector_alignment`.
    bool aligned = false;
    /// It is indexed, and an int32 is too short for its offsets.
    bool has_long_offsets = false;
    /// It stays put along Variant::long_axis.
    bool ignores_long_axis = false;
    /// It is a whole array's length, and equals the launch's on the same axis.
    bool is_launch_size = false;
    /// Of a size or stride that is worth compiling in.
    std::optional<std::int8_t> value = std::nullopt;
    /// Of a strided operand, if that is worth compiling in: how many numbers it moves by. Its
    /// components follow each other.
    std::optional<std::int8_t> step = std::nullopt;
    /// If it has a step, and lies within each step of another operand, as a struct's fields do.
    std::optional<PlaceInRecord> record = std::nullopt;

    bool operator==(const Binding&) const = default;
};

/// No step is longer.
constexpr int longest_step = 16;

constexpr std::optional<int> known_step(const Binding& binding, int width) {
    if (binding.access == Access::dense && width <= longest_step) return width;
    return binding.access == Access::strided ? binding.step : std::nullopt;
}

}  // namespace fw
