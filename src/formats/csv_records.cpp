#include "formats/csv_records.h"

#include <bit>
#include <cstdint>
#include <cstring>

namespace fw::formats {
namespace {

std::size_t end_of_cell(std::string_view text, std::size_t at, char separator) {
    using Bytes [[gnu::vector_size(16)]] = char;
    using Halves [[gnu::vector_size(16)]] = std::uint64_t;
    const char other = separator == ' ' ? '\t' : separator;
    const auto ends = [&](auto letters) {
        return (letters == separator) | (letters == other) | (letters == '\n') | (letters == '\r');
    };
    for (Bytes letters{}; at + sizeof letters <= text.size(); at += sizeof letters) {
        std::memcpy(&letters, &text[at], sizeof letters);
        const auto found = std::bit_cast<Halves>(ends(letters));
        if (found[0] != 0) return at + std::countr_zero(found[0]) / 8;
        if (found[1] != 0) return at + 8 + std::countr_zero(found[1]) / 8;
    }
    while (at < text.size() && ends(text[at]) == 0) ++at;
    return at;
}

/// Past the line end that is there. Python's csv module on Windows may write \r\r\n.
std::size_t past_line_end(std::string_view text, std::size_t at) {
    for (std::size_t i = at; i < text.size() && i < at + 3; ++i) {
        if (text[i] == '\n') return i + 1;
        if (text[i] != '\r') break;
    }
    return std::min(at + 1, text.size());
}

/// Such as #N/A or #DIV/0!, in any language.
bool is_spreadsheet_error(std::string_view cell) {
    return cell.size() > 2 && cell.find(' ') == std::string_view::npos &&
           (cell.ends_with('!') || cell.ends_with('?') || lowered(cell).starts_with("#n/"));
}

}  // namespace

std::string Cell::text() const {
    if (!is_quoted()) return std::string(raw);
    std::string single;
    for (std::size_t i = 1; i + 1 < raw.size(); i += raw[i] == '"' && raw[i + 1] == '"' ? 2 : 1)
        single += raw[i];
    return single;
}

[[gnu::flatten]] bool Dialect::next(std::string_view text, Record& record) const {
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
        if (record.cells.empty() && last > first && cell[0] == '#')
            record.is_comment = has_comments && !is_spreadsheet_error(cell);
        if (last > first || separator != ' ') record.cells.emplace_back().raw = cell;
        if (at == text.size() || text[at] == '\n' || text[at] == '\r') break;
    }
    record.end = past_line_end(text, at);
    return true;
}

[[gnu::flatten]] std::size_t next_line(std::string_view text, std::size_t place) {
    return past_line_end(text, end_of_cell(text, place, '\n'));
}

std::size_t count_lines(std::string_view text) {
    // Line feeds alone are counted by vector instructions, in blocks of a fixed size.
    constexpr std::size_t block = 128;
    std::size_t count = 0;
    std::size_t at = 0;
    for (const bool has_returns = text.find('\r') != std::string_view::npos;
         !has_returns && at + block < text.size(); at += block) {
        std::uint8_t feeds = 0;
        for (const char letter : std::span<const char, block>(&text[at], block))
            feeds += letter == '\n' ? 1 : 0;
        count += feeds;
    }
    for (; at < text.size(); at = next_line(text, at)) ++count;
    return count;
}

}  // namespace fw::formats
