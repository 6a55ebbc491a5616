// Cutting the text of a table into rows and cells.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.h"

namespace fw::formats {

/// Without the spaces around it, and with any quotes still on.
struct Cell {
    std::string_view raw;

    bool is_quoted() const { return raw.size() >= 2 && raw.front() == '"' && raw.back() == '"'; }
    /// Within any quotes.
    std::string_view content() const {
        return is_quoted() ? trimmed(raw.substr(1, raw.size() - 2)) : raw;
    }
    bool is_empty() const { return content().empty(); }
    /// With doubled quotes undone.
    std::string text() const;
};

struct Record {
    /// Where the next one starts, and where this one does.
    std::size_t end = 0;
    std::size_t start = 0;
    std::vector<Cell> cells = {};
    /// It starts with `#`, but not as a spreadsheet's error such as `#N/A` does.
    bool is_comment = false;
    /// It has a quote that is never closed, and so took all that was left.
    bool is_unclosed = false;

    /// A lone pair of quotes is not: that is how a table of one column shows an empty cell.
    bool is_blank() const {
        return cells.size() == 1
                   ? cells[0].raw.empty()
                   : std::ranges::all_of(cells, [](const Cell& cell) { return cell.is_empty(); });
    }
};

struct Dialect {
    /// A space stands for any run of spaces and tabs. A line feed makes one column.
    char separator = ',';
    bool has_comments = true;

    /// Replaces the record with the one that starts at its end. False if the text ends there.
    bool next(std::string_view text, Record& record) const;
};

/// Where the line after the one that has that place starts, whatever the quotes.
std::size_t next_line(std::string_view text, std::size_t place);

std::size_t count_lines(std::string_view text);

/// The number, from 1, of the line that starts at that place.
inline std::size_t row_at(std::string_view text, std::size_t start) {
    return 1 + count_lines(text.substr(0, start));
}

}  // namespace fw::formats
