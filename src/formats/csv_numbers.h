// Numbers as people and spreadsheets write them.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "support/dtype.h"

namespace fw::formats {

/// From here on, float64 does not hold every whole number.
inline bool is_large(double value) {
    return std::abs(value) >= 0x1p53;
}

/// With that decimal mark, '.' or ','. The other, a space or an apostrophe may group thousands.
/// A large whole number is an integer, `NA` and its like are NaN, and `true` and `false` are bools.
std::optional<Scalar> read_cell(std::string_view text, char decimal_mark);

inline bool is_number(std::string_view text) {
    return read_cell(text, '.') || read_cell(text, ',');
}

/// Trimmed, and with plain signs for typographic ones, whether in UTF-8 or in Windows-1252.
std::string in_ascii(std::string_view text);

/// Its start, for a message.
std::string excerpt(std::string_view text);

}  // namespace fw::formats
