// Turning the cells of a table's columns into values.
#pragma once

#include "formats/csv_layout.h"
#include "runtime/array.h"
#include "support/file.h"

namespace fw::formats {

struct CsvColumn {
    std::size_t number;
    /// Of its values. With none, its text is read instead. A column of `true` and `false` is bool.
    std::optional<DType> type;
    /// If there are any, each value is the cell's place among them, or -1.
    std::vector<std::string> words = {};

    runtime::Array values = {};
    std::vector<std::string> texts = {};
};

struct CsvText {
    /// For errors.
    const std::string& name;
    const Mapping& file;
    std::string_view text;
    const CsvLayout& layout;
    /// 0 if the cells are to show it.
    char decimal_mark;
};

/// Fills them together, and warns once of any empty cells.
void read_columns(const CsvText& table, std::span<CsvColumn> columns);

}  // namespace fw::formats
