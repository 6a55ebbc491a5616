// The VALUE of NAME=VALUE.
#pragma once

#include <string_view>

#include "runtime/call/arguments.h"

namespace fw::cli {

/// What the input that a value is for wants of it.
struct Wanted {
    std::string_view name;
    DType list_type;
    DType generated_type;
    /// Whether a whole table is meant, whatever its columns are called.
    bool is_matrix = false;
};

runtime::Argument parse_value(std::string_view text, const Wanted& wanted);

/// Lengths separated by commas, each of which may be written like 1e6.
Axes parse_shape(std::string_view text);

}  // namespace fw::cli
