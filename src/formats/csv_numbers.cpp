#include "formats/csv_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {
namespace {

/// From here on, float64 does not hold every whole number.
constexpr double large = 0x1p53;

bool reads_whole(std::string_view text, auto& value) {
    const auto [stop, error] = parse_number(text, value);
    return error == std::errc() && stop == text.data() + text.size();
}

/// Moves the digits at the start of the text to the end of the number, and counts them.
std::size_t take_digits(std::string_view& text, std::uint64_t& number) {
    std::size_t count = 0;
    // Eight at a time, as in fast_float: neighbours are joined into pairs, fours and an eight.
    for (std::uint64_t eight = 0; count + 8 <= text.size(); count += 8) {
        std::memcpy(&eight, &text[count], 8);
        eight -= 0x3030303030303030;
        if (((eight | (eight + 0x7676767676767676)) & 0x8080808080808080) != 0) break;
        eight = (eight * 10 + (eight >> 8)) & 0x00ff00ff00ff00ff;
        eight = (eight * 100 + (eight >> 16)) & 0x0000ffff0000ffff;
        number = 100'000'000 * number + static_cast<std::uint32_t>(eight * 10'000 + (eight >> 32));
    }
    for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count)
        number = 10 * number + (text[count] - '0');
    text.remove_prefix(count);
    return count;
}

std::optional<Scalar> read_plain(std::string_view text) {
    double real = 0;
    if (!reads_whole(text, real)) return std::nullopt;
    const Scalar rounded = Scalar::of(real);
    if (!(std::abs(real) >= large)) return rounded;
    if (text.find_first_of("eE") != std::string_view::npos)
        return rounded.to(real < 0 ? DType::int64 : DType::uint64).value_or(rounded);
    if (const std::size_t last = text.find_last_not_of('0'); text[last] == '.')
        text = text.substr(0, last);
    if (std::int64_t whole = 0; reads_whole(text, whole)) return Scalar::of(whole);
    if (std::uint64_t whole = 0; reads_whole(text, whole)) return Scalar::of(whole);
    return rounded;
}

/// Whether the mark, and nothing else, stands between groups of three digits.
bool is_grouped(std::string_view whole, char mark) {
    if (whole.starts_with('-')) whole.remove_prefix(1);
    if (whole[0] == '0' || whole[0] == mark) return false;
    for (; !whole.empty(); whole.remove_prefix(1)) {
        if (whole.size() % 4 == 0 ? whole[0] != mark : whole[0] < '0' || whole[0] > '9')
            return false;
    }
    return true;
}

}  // namespace

[[gnu::flatten]] bool read_usual(std::string_view text, char decimal_mark, DType type,
                                 void* element) {
    static constexpr std::array tens{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    auto* const real = static_cast<double*>(element);
    if (type == DType::float64 && decimal_mark == '.' && text.size() > tens.size())
        return reads_whole(text, *real) && std::abs(*real) < large;
    const int sign = !text.empty() && text[0] == '-' ? -1 : 1;
    if (sign < 0) text.remove_prefix(1);
    std::uint64_t digits = 0;
    const std::size_t count = take_digits(text, digits);
    if (type == DType::int64 && text.empty() && count > 0 && count < 20 && digits <= INT64_MAX) {
        *static_cast<std::int64_t*>(element) = sign * static_cast<std::int64_t>(digits);
        return true;
    }
    if (decimal_mark != 0 && !text.empty() && text[0] == decimal_mark) text.remove_prefix(1);
    const std::size_t decimals = take_digits(text, digits);
    if (type != DType::float64 || !text.empty() || count == 0 || count + decimals >= tens.size())
        return false;
    // Both are exact, so their quotient is correctly rounded.
    *real = sign * static_cast<double>(digits) / tens[decimals];
    return true;
}

std::optional<Scalar> read_cell(std::string_view text, char decimal_mark) {
    if (decimal_mark == '.' || text.find('.') == std::string_view::npos) {
        std::string dotted(text);
        std::ranges::replace(dotted, decimal_mark, '.');
        if (const auto plain = read_plain(dotted)) return plain;
    }
    std::string plain = lowered(in_ascii(text));
    if (plain == "true" || plain == "false") return Scalar::of(plain == "true");
    constexpr std::array<std::string_view, 5> missing{"na", "n/a", "#n/a", "<na>", "null"};
    if (std::ranges::count(missing, plain) > 0) return Scalar::of<double>(NAN);
    if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
    const std::string_view whole = std::string_view(plain).substr(0, plain.find(decimal_mark));
    if (const std::size_t at = whole.find_first_of(".,' "); at != std::string_view::npos) {
        const std::size_t after = plain.find(whole[at], whole.size());
        if (after != std::string::npos || !is_grouped(whole, whole[at])) return std::nullopt;
        std::erase(plain, char{whole[at]});
    }
    std::ranges::replace(plain, decimal_mark, '.');
    return read_plain(plain);
}

bool is_number(std::string_view text) {
    return read_cell(text, '.') || read_cell(text, ',');
}

std::optional<Scalar> exactly(const Scalar& number, DType type) {
    if (number.type == type) return number;
    // A large float has already lost its last digits.
    if (is_float(number.type) && std::abs(number.as_double()) >= large) return std::nullopt;
    const std::optional<Scalar> held = number.to(type);
    if (!held || !is_float(type)) return held;
    const std::optional<Scalar> back = held->to(number.type);
    return back && back->bits == number.bits ? held : std::nullopt;
}

std::string in_ascii(std::string_view text) {
    // Each is a plain sign, and then what stands for it.
    static constexpr std::array<std::string_view, 9> signs{"-\u2212", "-\u2013", "-\x96",
                                                           "'\u2019", "'\x92",   " \u00a0",
                                                           " \u202f", " \u2009", " \xa0"};
    std::string plain;
    while (!text.empty()) {
        const auto is_next = [&](std::string_view sign) {
            return text.starts_with(sign.substr(1));
        };
        const auto sign =
            (text[0] & 0x80) != 0 ? std::ranges::find_if(signs, is_next) : signs.end();
        plain += sign != signs.end() ? sign->front() : text[0];
        text.remove_prefix(sign != signs.end() ? sign->size() - 1 : 1);
    }
    return std::string(trimmed(plain));
}

}  // namespace fw::formats
