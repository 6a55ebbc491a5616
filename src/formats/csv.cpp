#include "formats/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include "devices/host/host_device.h"
#include "formats/csv_numbers.h"
#include "support/text.h"

namespace fw::formats {
namespace {

Scalar element_of(const runtime::Array& array, std::int64_t number) {
    std::int64_t address = array.origin;
    for (int axis = array.rank() - 1; axis > 0; number /= array.shape[axis--]) {
        address += number % array.shape[axis] * array.strides[axis];
    }
    if (array.rank() > 0) address += number * array.strides[0];
    return Scalar::load(array.type, devices::host_pointer(address));
}

/// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
std::string as_cell(std::string text) {
    const bool is_formula =
        trimmed(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
    if (is_formula && (!is_number(text) || text.find_first_of("0123456789") == std::string::npos))
        text.insert(0, "'");
    if (text.find_first_of(",;\t\"\r\n") == std::string::npos && trimmed(text) == text) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

}  // namespace

void write_csv(const std::vector<Column>& columns, FunctionRef<void(std::string_view)> write,
               std::int64_t edge_rows) {
    constexpr std::size_t chunk_bytes = 1 << 16;
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const Column& column : columns) names.push_back(as_cell(column.name));
    std::string text = join(names, ",") + "\n";

    std::int64_t rows = 0;
    for (const Column& column : columns) rows = std::max(rows, column.rows());
    for (std::int64_t row = 0; row < rows; ++row) {
        if (row == edge_rows && rows > 2 * edge_rows + 1) {
            text += fmt::format("... {} more rows; use -o or a pipe to get them all\n",
                                rows - 2 * edge_rows);
            row = rows - edge_rows;
        }
        for (const Column& column : columns) {
            if (row < column.rows())
                text += column.texts != nullptr ? as_cell((*column.texts)[row])
                                                : element_of(column.values, row).text();
            text += &column == &columns.back() ? '\n' : ',';
        }
        if (text.size() >= chunk_bytes) {
            write(text);
            text.clear();
        }
    }
    write(text);
}

}  // namespace fw::formats
