// Turning the cells of a table's columns into values.
#pragma once

#include <span>

#include "formats/csv_layout.h"
#include "formats/input.h"
#include "runtime/array.h"

namespace fw::formats {

struct CsvColumn {
    std::size_t number;
    /// Of its values. With none, its text is read instead.
    std::optional<DType> type;
    /// If there are any, each value is the cell's place among them, or -1.
    std::vector<std::string> words = {};

    runtime::Array values = {};
    std::vector<std::string> texts = {};
};

struct CsvText {
    /// For messages.
    std::string name;
    Input file;
    CsvOptions options;
    CsvLayout layout;
};

/// Fills them together, and warns once of any empty cells. A column of `true` and `false` is bool,
/// and whole numbers that float64 would round are int64 or uint64, unless `is_matrix` and another
/// column cannot be.
void read_columns(const CsvText& table, std::span<CsvColumn> columns, bool is_matrix);

}  // namespace fw::formats
