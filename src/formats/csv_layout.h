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
};

/// What is going to be read, which shows how the user sees the table.
struct CsvWants {
    std::vector<std::string> names = {};
    /// The fewest columns that would serve, or 0 for the whole table.
    std::size_t columns = 0;
};

struct CsvLayout {
    Dialect dialect;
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

    /// A short row lacks its last cells, unless there is no telling which it lacks.
    bool fits(const Record& record) const;
    /// As `#3,4` could.
    bool could_be_row(const Record& comment) const;
    /// Whether a blank record is a row of missing cells, and not just an empty line.
    bool is_missing_row(std::string_view text, const Record& blank) const;
};

/// Without case, and with `_` for spaces and hyphens.
std::string name_key(std::string_view name);

/// Throws if the text can be read in two ways.
CsvLayout find_layout(std::string_view text, const CsvOptions& options, const CsvWants& wants);

}  // namespace fw::formats
