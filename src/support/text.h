#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fw {

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");

std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
/// Of its ASCII letters.
std::string lowered(std::string_view text);

/// "65,536".
std::string with_commas(std::int64_t count);

/// "; did you mean 'x'?" for the known name nearest to a misspelt one, or nothing if none is near.
std::string did_you_mean(std::string_view name, std::span<const std::string> known);

/// A shape as NumPy prints it: (), (3,) or (2, 3).
std::string shape_text(std::span<const std::int64_t> shape);

/// Three digits or so, in a unit that suits: "12.5 us", "1.20 s".
std::string seconds_text(double seconds);

/// The bytes in "256MiB", "1.5G" or "4096". Every unit is a power of 1,024. `what` names the text
/// in an error.
std::size_t parse_bytes(std::string_view text, std::string_view what);

/// "1 input" or "2 inputs".
std::string count_of(std::size_t count, std::string_view noun);

/// Whether a byte of UTF-8 is not the first of its character.
inline bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

}  // namespace fw
