#pragma once

#include <charconv>
#include <concepts>
#include <string_view>

namespace fw {

/// std::from_chars, which Apple's library lacks for floats. They round to nearest in an `IeeeMode`.
std::from_chars_result parse_number(std::string_view text, float& value,
                                    std::chars_format format = std::chars_format::general);
std::from_chars_result parse_number(std::string_view text, double& value,
                                    std::chars_format format = std::chars_format::general);

template <std::integral T>
std::from_chars_result parse_number(std::string_view text, T& value, int base = 10) {
    return std::from_chars(text.data(), text.data() + text.size(), value, base);
}

}  // namespace fw
