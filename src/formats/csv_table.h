// Reading CSV and TSV, as spreadsheets and people write them.
#pragma once

#include "formats/csv_columns.h"

namespace fw::formats {

class CsvTable {
public:
    /// `name` is for errors.
    CsvTable(std::string name, Input file, const CsvOptions& options, const CsvWants& wants);

    const CsvLayout& layout() const { return table_.layout; }
    /// The first column that is not row labels, and how many there are from it on.
    std::size_t first_column() const { return layout().has_labels ? 1 : 0; }
    std::size_t width() const { return layout().width - first_column(); }
    /// Whether there is anything above the table.
    bool has_titles() const;

    /// By its exact name, or by one that differs in case and spaces. Throws if two have it.
    std::optional<std::size_t> find(const std::string& column) const;
    /// The same, or by its number from 1. Throws if there is none.
    std::size_t require(const std::string& column) const;
    /// "its columns are a, b", or that it has no header.
    std::string columns_text() const;

    void read(std::span<CsvColumn> columns, bool is_matrix = false) const {
        reading(table_.name, [&] { read_columns(table_, columns, is_matrix); });
    }
    /// Without any row labels.
    runtime::Array read_matrix(DType type) const;

private:
    CsvText table_;
};

}  // namespace fw::formats
