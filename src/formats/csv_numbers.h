// Numbers as people and spreadsheets write them.
#pragma once

#include <optional>
#include <string_view>

#include "support/dtype.h"

namespace fw::formats {

/// With that decimal mark, '.' or ','. The other, a space or an apostrophe may group thousands.
/// A whole number stays exact, `NA` and its like are NaN, and `true` and `false` are bools.
std::optional<Scalar> read_cell(std::string_view text, char decimal_mark);

inline bool is_number(std::string_view text) {
    return read_cell(text, '.') || read_cell(text, ',');
}

}  // namespace fw::formats
