#include "formats/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include "devices/host/host_device.h"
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

}  // namespace

void write_csv(const std::vector<Column>& columns, FunctionRef<void(std::string_view)> write,
               std::int64_t edge_rows) {
    constexpr std::size_t chunk_bytes = 1 << 16;
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const Column& column : columns) names.push_back(column.name);
    std::string text = join(names, ",") + "\n";

    std::int64_t rows = 0;
    for (const Column& column : columns) rows = std::max(rows, column.values.count());
    for (std::int64_t row = 0; row < rows; ++row) {
        if (row == edge_rows && rows > 2 * edge_rows + 1) {
            text += fmt::format("... {} more rows; use -o or a pipe to get them all\n",
                                rows - 2 * edge_rows);
            row = rows - edge_rows;
        }
        for (const Column& column : columns) {
            if (row < column.values.count()) text += element_of(column.values, row).text();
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
