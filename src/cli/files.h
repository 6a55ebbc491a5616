// The files that hold several arrays: tables and .npz archives.
#pragma once

#include <map>

#include "cli/commands.h"
#include "cli/values.h"
#include "formats/csv_table.h"

namespace fw::cli {

/// Such as `table.csv:price`, `data.npz` or `-`.
struct FilePart {
    std::string path;
    bool is_table;
    /// Empty for the whole file.
    std::string part;
};

/// Nothing if it names some other kind of value.
std::optional<FilePart> as_file_part(std::string_view text);

/// Reads each table once, whatever the number of its columns that are asked for.
class Files {
public:
    /// `expected` are names that a table's header may have.
    Files(const TableRequest& request, std::vector<std::string> expected);

    formats::CsvTable& table(const std::string& path);

    /// Puts it in `place`, at the latest in `finish`. With `words`, it is a column of text.
    void fetch(const FilePart& source, const Wanted& wanted, const std::vector<std::string>& words,
               runtime::Array& place);
    /// From the first table that has it.
    void fetch_text(const std::string& column, std::vector<std::string>& place);
    void finish();

private:
    struct Order {
        formats::CsvTable table;
        std::vector<formats::CsvColumn> columns = {};
        std::vector<std::function<void(formats::CsvColumn&)>> deliveries = {};
    };

    Order& order_for(const std::string& path);

    formats::CsvOptions options_;
    std::vector<std::string> expected_;
    std::map<std::string, std::unique_ptr<Order>> orders_;
};

}  // namespace fw::cli
