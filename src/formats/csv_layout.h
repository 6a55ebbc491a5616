// Finding a table's separator, and its header below any titles. docs/cli.md has the rules.
#pragma once

#include <optional>

#include "formats/csv_records.h"

namespace fw::formats {

/// What is 0 or left out is found from the text.
struct CsvOptions {
    char separator = 0;
    char decimal_mark = 0;
    std::optional<bool> has_header = {};
    std::optional<bool> has_comments = {};
    std::optional<std::size_t> skipped_lines = {};
    std::string encoding = {};
    /// What is going to be read shows how the user sees the table. A whole one has no least width.
    std::vector<std::string> wanted_names = {};
    std::size_t least_width = 0;
};

struct CsvLayout {
    CsvOptions options;
    Dialect dialect = {};
    std::size_t width = 0;
    /// Empty if there is no header, or if it only numbers the columns.
    std::vector<std::string> names = {};
    /// The header leaves the first column without a name, as pandas and R do for row labels.
    bool has_labels = false;
    bool has_decimal_commas = false;
    /// Where the header starts, or else the rows; and where those start and end.
    std::size_t top = 0;
    std::size_t begin = 0;
    std::size_t end = 0;

    /// Moves on to the next row, past comments and empty lines, and gives it a cell for each
    /// column. False at the end of the text. Throws at any other line.
    bool next_row(std::string_view text, Record& record) const;
};

/// Without case, and with `_` for spaces and hyphens.
std::string name_key(std::string_view name);

/// Throws if the text can be read in two ways.
CsvLayout find_layout(std::string_view text, const CsvOptions& options);

}  // namespace fw::formats
