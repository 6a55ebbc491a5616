#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/memory/array.h"
#include "support/function_ref.h"

namespace fw::formats {

struct Column {
    std::string name;
    /// In the host's memory. Its elements are the rows, in C order.
    runtime::Array values;
    /// In place of the values, for a column of text.
    const std::vector<std::string>* texts = nullptr;

    std::int64_t rows() const { return texts != nullptr ? std::ssize(*texts) : values.count(); }
};

/// A header row, and then each number in the shortest digits that read back exactly.
/// A shorter column ends in empty cells. With `edge_rows`, only that many are shown at each end.
void write_csv(const std::vector<Column>& columns, FunctionRef<void(std::string_view)> write,
               std::int64_t edge_rows = INT64_MAX / 2);

}  // namespace fw::formats
