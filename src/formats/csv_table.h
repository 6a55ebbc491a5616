// Reading CSV and TSV, as spreadsheets and people write them.
#pragma once

#include "formats/csv_layout.h"
#include "formats/input.h"
#include "runtime/memory/array.h"

namespace fw::formats {

struct CsvColumn {
    std::size_t number;
    /// What its values are wanted as. With none, its text is read instead.
    std::optional<DType> type;
    /// If there are any, each value is the cell's place among them, or -1.
    std::vector<std::string> words = {};
    /// With this, it is a matrix of so many columns.
    std::optional<std::size_t> width = {};

    runtime::Array values = {};
    std::vector<std::string> texts = {};
};

class CsvTable {
public:
    /// `name` is for errors.
    CsvTable(std::string name, Input file, const CsvOptions& options);

    const CsvLayout& layout() const { return layout_; }
    /// The first column that is not row labels, and how many there are from it on.
    std::size_t first_column() const { return layout_.has_labels ? 1 : 0; }
    std::size_t width() const { return layout_.width - first_column(); }
    /// Whether there is anything above the table.
    bool has_titles() const;

    /// By its exact name, or by one that differs in case and spaces. Throws if two have it.
    std::optional<std::size_t> find(const std::string& column) const;
    /// The same, or by its number from 1. Throws if there is none.
    std::size_t require(const std::string& column) const;
    /// "its columns are a, b", or that it has no header.
    std::string columns_text() const;

    /// Fills them together, and warns once of any empty cells.
    void read(std::span<CsvColumn> columns) const;

private:
    std::string name_;
    Input file_;
    CsvLayout layout_;
};

}  // namespace fw::formats
