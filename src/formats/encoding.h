// Character encodings, by ICU.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fw::formats {

/// As UTF-8, from the encoding that is named, or with none, from UTF-16 or UTF-32. Other text gives
/// nothing and is used as it is, since one 8-bit encoding cannot be told from another.
std::optional<std::string> decoded(std::string_view bytes, std::string encoding = "");

/// With U+FFFD for whatever is not UTF-8.
std::string printable(std::string_view bytes);

/// How Windows-1252 spells that UTF-8, if it can.
std::optional<std::string> in_windows_1252(std::string_view text);

}  // namespace fw::formats
