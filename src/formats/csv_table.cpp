#include "formats/csv_table.h"

#include "devices/host/host_device.h"
#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {

CsvTable::CsvTable(std::string name, Input file, const CsvOptions& options, const CsvWants& wants)
    : table_{std::move(name), std::move(file), options, {}} {
    reading(table_.name, [&] {
        if (auto text = decoded(chars_of(table_.file), options.encoding))
            table_.file = Mapping::holding(std::move(*text));
        if (chars_of(table_.file).substr(0, 1 << 12).find('\0') != std::string_view::npos)
            fail(ErrorKind::file, "it is not text");
        table_.layout = find_layout(chars_of(table_.file), options, wants);
    });
}

bool CsvTable::has_titles() const {
    const std::string_view above = trimmed(chars_of(table_.file).substr(0, layout().top));
    return !above.empty() && above != "\ufeff";
}

std::optional<std::size_t> CsvTable::find(const std::string& column) const {
    const std::string legacy = in_windows_1252(column).value_or(column);
    for (const bool is_exact : {true, false}) {
        const auto key = [&](const std::string& name) { return is_exact ? name : name_key(name); };
        const std::array keys{key(column), key(legacy)};
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < layout().names.size(); ++i) {
            if (std::ranges::count(keys, key(layout().names[i])) > 0) found.push_back(i);
        }
        if (found.size() > 1)
            fail(ErrorKind::argument,
                 "columns {1} and {2} of {0} are both called '{3}'; choose one, as in NAME={0}:{1}",
                 table_.name, found[0] + 1, found[1] + 1, column);
        if (!found.empty()) return found[0];
    }
    return std::nullopt;
}

std::size_t CsvTable::require(const std::string& column) const {
    if (const auto found = find(column)) return *found;
    std::size_t number = 0;
    if (parse_number(column, number).ptr == column.data() + column.size() && number >= 1 &&
        number <= layout().width)
        return number - 1;
    fail(ErrorKind::argument, "{} has no column '{}'; {}{}", table_.name, column, columns_text(),
         did_you_mean(column, layout().names));
}

std::string CsvTable::columns_text() const {
    if (layout().names.empty())
        return fmt::format("it has no header, so its columns go by number, from 1 to {}",
                           layout().width);
    const std::string names = join(layout().names);
    return "its columns are " + names + (printable(names) == names ? "" : "; give its --encoding");
}

runtime::Array CsvTable::read_matrix(DType type) const {
    std::vector<CsvColumn> columns;
    for (std::size_t i = 0; i < width(); ++i) columns.push_back({first_column() + i, type});
    read(columns, true);
    const runtime::Array& first = columns[0].values;
    const runtime::Array matrix = allocate_anywhere(
        first.type,
        runtime::Axes(std::array<std::int64_t, 2>{first.shape[0], std::ssize(columns)}));
    std::byte* next = devices::host_pointer(matrix.origin);
    const std::size_t size = size_of(first.type);
    for (std::int64_t row = 0; row < matrix.shape[0]; ++row) {
        for (const CsvColumn& column : columns)
            next =
                std::copy_n(devices::host_pointer(column.values.origin) + row * size, size, next);
    }
    return matrix;
}

}  // namespace fw::formats
