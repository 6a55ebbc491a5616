#include "support/text.h"
#include "support/fail.h"
#include "support/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fw {
namespace {

char lower_case(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

/// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    const auto same = [&](std::size_t i, std::size_t j) {
        return lower_case(a[i - 1]) == lower_case(b[j - 1]);
    };
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above = row;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        const std::vector<std::size_t> two_above = std::move(above);
        above = row;
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
                row[j] = std::min(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return row.back();
}

}  // namespace

std::string join(std::span<const std::string> parts, std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (i > 0) text += separator;
        text += parts[i];
    }
    return text;
}

std::string did_you_mean(std::string_view name, std::span<const std::string> known) {
    const std::string* nearest = nullptr;
    // Any one-letter name is one edit from any other, which says nothing.
    std::size_t limit = name.size() < 2 ? 1 : std::min<std::size_t>(name.size() / 5 + 2, 4);
    for (const std::string& candidate : known) {
        const std::size_t distance = edit_distance(name, candidate);
        if (distance < limit && candidate != name) {
            limit = distance;
            nearest = &candidate;
        }
    }
    return nearest != nullptr ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

std::string shape_text(std::span<const std::int64_t> shape) {
    std::vector<std::string> lengths;
    for (const std::int64_t length : shape) lengths.push_back(std::to_string(length));
    return fmt::format("({}{})", join(lengths), shape.size() == 1 ? "," : "");
}

std::string count_of(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string seconds_text(double seconds) {
    const auto [scale, unit] =
        seconds >= 1 ? std::pair(1.0, "s")
                     : (seconds >= 1e-3 ? std::pair(1e3, "ms") : std::pair(1e6, "us"));
    const double number = scale * seconds;
    return fmt::format("{:.{}f} {}", number, number < 10 ? 2 : (number < 100 ? 1 : 0), unit);
}

std::size_t parse_bytes(std::string_view text, std::string_view what) {
    double number = 0;
    const auto [stop, error] = parse_number(text, number);
    std::string unit;
    for (const char c : text.substr(stop - text.data())) {
        if (c != ' ') unit += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    const std::size_t prefix =
        unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
    if (prefix != std::string::npos) {
        number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
        unit.erase(0, unit.ends_with("ib") ? 2 : 1);
    }
    if (error != std::errc() || (!unit.empty() && unit != "b") || !std::isgreaterequal(number, 1) ||
        number >= 0x1p63)
        fail(ErrorKind::argument, "{} must be a size such as 256MiB or 2GiB, not '{}'", what, text);
    return static_cast<std::size_t>(number);
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t stop = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, stop - start));
        start = stop + 1;
    }
    return parts;
}

std::string with_commas(std::int64_t count) {
    std::string digits = std::to_string(count);
    for (auto at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3)
        digits.insert(at, ",");
    return digits;
}

std::string lowered(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
}

}  // namespace fw
