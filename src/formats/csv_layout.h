// Finding a table's separator, and its header below any title.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace fw::formats {

struct CsvLayout {
    char separator = ',';
    std::size_t width = 0;
    /// Empty if there is no header.
    std::vector<std::string> names = {};
    std::size_t data_start = 0;
};

/// Without case, and with `_` for spaces and hyphens.
std::string name_key(std::string_view name);

/// `separator` may be 0. A row with some of the `expected` names is the likeliest header.
CsvLayout find_layout(std::string_view text, char separator, std::span<const std::string> expected);

}  // namespace fw::formats
