// Reading CSV and TSV, as spreadsheets and people write them.
#pragma once

#include <filesystem>

#include "formats/csv_layout.h"
#include "runtime/array.h"
#include "support/file.h"

namespace fw::formats {

/// Each is found from the text if it is 0.
struct CsvOptions {
    char separator = 0;
    char decimal_mark = 0;
};

struct CsvColumn {
    std::size_t number;
    /// Of its values. With none, its text is read instead. A column of `true` and `false` is bool.
    std::optional<DType> type;
    /// If there are any, each value is the cell's place among them, or -1.
    std::vector<std::string> words = {};

    runtime::Array values = {};
    std::vector<std::string> texts = {};
};

class CsvTable {
public:
    /// `name` is for errors. `expected` are names that the header may have.
    CsvTable(std::string name, const std::filesystem::path& path, const CsvOptions& options,
             std::span<const std::string> expected);

    const std::string& name() const { return name_; }
    std::size_t width() const { return layout_.width; }
    bool has_header() const { return !layout_.names.empty(); }

    /// By its exact name, or by one that differs in case and spaces. Throws if two have it.
    std::optional<std::size_t> find(const std::string& column) const;
    /// The same, or by its number from 1. Throws if there is none.
    std::size_t require(const std::string& column) const;
    /// "its columns are a, b", or that it has no header.
    std::string columns_text() const;

    /// Fills them in one pass, and warns once of any empty cells.
    void read(std::span<CsvColumn> columns) const;
    runtime::Array read_matrix(DType type) const;

private:
    class Pass;

    std::string name_;
    Mapping file_;
    std::optional<std::string> narrowed_;
    std::string_view text_;
    char decimal_mark_;
    CsvLayout layout_;
};

}  // namespace fw::formats
