// Numbers as people and spreadsheets write them.
#pragma once

#include "support/dtype.h"

namespace fw::formats {

/// With that decimal mark, '.' or ','. The other, a space or an apostrophe may group thousands.
/// A large whole number is an integer, `NA` and its like are NaN, and `true` and `false` are bools.
std::optional<Scalar> read_cell(std::string_view text, char decimal_mark);

/// The same for most cells, several times as fast, into an element of that type. False for the
/// rest. The mark may be 0, for none.
bool read_usual(std::string_view text, char decimal_mark, DType type, void* element);

bool is_number(std::string_view text);

/// What `read_cell` gave, as that type, unless a whole number would change.
std::optional<Scalar> exactly(const Scalar& number, DType type);

/// Trimmed, and with plain signs for typographic ones, whether in UTF-8 or in Windows-1252.
std::string in_ascii(std::string_view text);

}  // namespace fw::formats
