#include "support/numbers.h"

#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>

#if defined(__APPLE__)
#include <xlocale.h>
#endif

namespace fw {
namespace {

#if _GLIBCXX_RELEASE >= 12

template <class T>
std::from_chars_result parse_real(std::string_view text, T& value, std::chars_format format) {
    return std::from_chars(text.data(), text.data() + text.size(), value, format);
}

#else

template <class T>
std::from_chars_result parse_real(std::string_view text, T& value, std::chars_format format) {
    const char* const start = text.data();
    // C would also take spaces, a plus sign and a hexadecimal prefix.
    const bool is_hex = format == std::chars_format::hex;
    const std::string_view prefix = is_hex ? "0x" : "";
    const std::string digits = std::string(prefix).append(text.substr(0, text.find_first_of("xX")));
    if (text.empty() || text[0] == '+' || text[0] <= ' ')
        return {start, std::errc::invalid_argument};

    static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
    char* stop = nullptr;
    errno = 0;
    const T parsed = std::is_same_v<T, float> ? strtof_l(digits.c_str(), &stop, plain)
                                              : strtod_l(digits.c_str(), &stop, plain);
    const std::ptrdiff_t length = stop - digits.c_str() - std::ssize(prefix);
    if (length <= 0) return {start, std::errc::invalid_argument};
    if (errno == ERANGE && (parsed == 0 || std::isinf(parsed)))
        return {start + length, std::errc::result_out_of_range};
    value = parsed;
    return {start + length, {}};
}

#endif

}  // namespace

std::from_chars_result parse_number(std::string_view text, float& value, std::chars_format format) {
    return parse_real(text, value, format);
}

std::from_chars_result parse_number(std::string_view text, double& value,
                                    std::chars_format format) {
    return parse_real(text, value, format);
}

}  // namespace fw
