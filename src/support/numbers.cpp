#include "support/numbers.h"

#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#include "support/fp_mode.h"

#if defined(__APPLE__)
#include <xlocale.h>
#endif

namespace fw {
namespace {

template <class T>
std::from_chars_result parse_real(std::string_view text, T& value, std::chars_format format,
                                  T (*convert)(const char*, char**, locale_t)) {
    const char* const start = text.data();
    // C would also take spaces, a plus sign and a hexadecimal prefix.
    const bool is_hex = format == std::chars_format::hex;
    const std::string_view prefix = is_hex ? "0x" : "";
    const std::string digits = std::string(prefix).append(text.substr(0, text.find_first_of("xX")));
    if (text.empty() || text[0] == '+' || text[0] <= ' ')
        return {start, std::errc::invalid_argument};

    static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
    const IeeeMode mode;
    char* stop = nullptr;
    errno = 0;
    const T parsed = convert(digits.c_str(), &stop, plain);
    const std::ptrdiff_t length = stop - digits.c_str() - std::ssize(prefix);
    if (length <= 0) return {start, std::errc::invalid_argument};
    if (errno == ERANGE && (parsed == 0 || std::isinf(parsed)))
        return {start + length, std::errc::result_out_of_range};
    value = parsed;
    return {start + length, {}};
}

}  // namespace

std::from_chars_result parse_number(std::string_view text, float& value, std::chars_format format) {
    return parse_real<float>(text, value, format, strtof_l);
}

std::from_chars_result parse_number(std::string_view text, double& value,
                                    std::chars_format format) {
    return parse_real<double>(text, value, format, strtod_l);
}

}  // namespace fw
