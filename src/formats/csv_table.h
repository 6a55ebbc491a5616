// Reading CSV and TSV, as spreadsheets and people write them.
#pragma once

#include <filesystem>

#include "formats/csv_columns.h"

namespace fw::formats {

/// Each is found from the text if it is 0.
struct CsvOptions {
    char separator = 0;
    char decimal_mark = 0;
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

    void read(std::span<CsvColumn> columns) const {
        read_columns({name_, file_, text_, layout_, decimal_mark_}, columns);
    }
    runtime::Array read_matrix(DType type) const;

private:
    std::string name_;
    Mapping file_;
    std::optional<std::string> narrowed_;
    std::string_view text_;
    char decimal_mark_;
    CsvLayout layout_;
};

}  // namespace fw::formats
