#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fw::formats {

/// Text that is UTF-16 or UTF-32, by its byte-order mark or its zeros, as UTF-8. Otherwise nothing.
std::optional<std::string> narrowed(std::string_view bytes);

/// What is not UTF-8 is taken for Windows-1252.
std::string as_utf8(std::string_view bytes);

}  // namespace fw::formats
