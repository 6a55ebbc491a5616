#include "formats/csv_records.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "support/text.h"

namespace fw::formats {
namespace {

[[gnu::always_inline]] inline std::size_t end_of_cell(std::string_view text, std::size_t at,
                                                      char separator) {
    using Bytes [[gnu::vector_size(16)]] = char;
    const char other = separator == ' ' ? '\t' : separator;
    const auto ends = [&](auto letters) {
        return (letters == separator) | (letters == other) | (letters == '\n') | (letters == '\r');
    };
    for (Bytes letters{}; at + sizeof letters <= text.size(); at += sizeof letters) {
        std::memcpy(&letters, &text[at], sizeof letters);
        const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(ends(letters));
        if ((low | high) != 0)
            return at + (std::countr_zero(low) + (low == 0 ? std::countr_zero(high) : 0)) / 8;
    }
    while (at < text.size() && ends(text[at]) == 0) ++at;
    return at;
}

/// Python's csv module on Windows may end a line with \r\r\n.
std::size_t line_end_length(std::string_view rest) {
    return rest.starts_with("\r\n") ? 2 : (rest.starts_with("\r\r\n") ? 3 : 1);
}

/// Such as #N/A or #DIV/0!, in any language.
bool is_spreadsheet_error(std::string_view cell) {
    return cell.size() > 2 && cell.find(' ') == std::string_view::npos &&
           (cell.ends_with('!') || cell.ends_with('?') || lowered(cell).starts_with("#n/"));
}

}  // namespace

std::string_view Cell::content() const {
    return is_quoted() ? trimmed(raw.substr(1, raw.size() - 2)) : raw;
}

std::string Cell::text() const {
    if (!is_quoted()) return std::string(raw);
    std::string single;
    for (std::size_t i = 1; i + 1 < raw.size(); i += raw[i] == '"' && raw[i + 1] == '"' ? 2 : 1)
        single += raw[i];
    return single;
}

bool Dialect::next(std::string_view text, Record& record) const {
    std::size_t at = record.start = record.end;
    if (at >= text.size()) return false;
    const auto is_padding = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
    record.cells.clear();
    record.is_comment = record.is_unclosed = false;
    for (;; ++at) {
        while (at < text.size() && is_padding(text[at])) ++at;
        const std::size_t first = at;
        while (at < text.size() && text[at] == '"' && !record.is_comment) {
            const std::size_t close = text.find('"', at + 1);
            record.is_unclosed = close == std::string_view::npos;
            at = record.is_unclosed ? text.size() : close + 1;
        }
        std::size_t last = at = end_of_cell(text, at, separator);
        while (last > first && is_padding(text[last - 1])) --last;
        const std::string_view cell(text.data() + first, last - first);
        if (record.cells.empty() && cell.starts_with('#'))
            record.is_comment = has_comments && !is_spreadsheet_error(cell);
        if (last > first || separator != ' ') record.cells.emplace_back().raw = cell;
        if (at == text.size() || text[at] == '\n' || text[at] == '\r') break;
    }
    record.end = std::min(at + line_end_length(text.substr(at)), text.size());
    return true;
}

std::size_t next_line(std::string_view text, std::size_t place) {
    place = end_of_cell(text, place, '\n');
    return std::min(place + line_end_length(text.substr(place)), text.size());
}

std::size_t row_at(std::string_view text, std::size_t start) {
    std::size_t row = 1;
    for (std::size_t at = 0; at < start; at = next_line(text, at)) ++row;
    return row;
}

}  // namespace fw::formats
