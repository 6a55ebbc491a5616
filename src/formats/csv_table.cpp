#include "formats/csv_table.h"

#include "devices/host/host_device.h"
#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {

CsvTable::CsvTable(std::string name, const std::filesystem::path& path, const CsvOptions& options,
                   std::span<const std::string> expected)
    : name_(std::move(name)),
      file_(path),
      text_(file_.bytes().data(), file_.bytes().size()),
      decimal_mark_(options.decimal_mark) {
    try {
        if (text_.starts_with("PK\3\4") || text_.starts_with("\xd0\xcf\x11\xe0"))
            fail(ErrorKind::file, "it is a workbook or an archive; save it as CSV");
        narrowed_ = narrowed(text_);
        if (narrowed_) text_ = *narrowed_;
        if (text_.substr(0, 1 << 12).find('\0') != std::string_view::npos)
            fail(ErrorKind::file, "it is not text");
        layout_ = find_layout(text_, options.separator, expected);
        if (width() == 0) fail(ErrorKind::file, "it is empty");
    } catch (const Error& error) {
        fail(ErrorKind::file, "cannot read {}: {}", name_, error.what());
    }
}

std::optional<std::size_t> CsvTable::find(const std::string& column) const {
    for (const bool is_exact : {true, false}) {
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < layout_.names.size(); ++i) {
            if (is_exact ? layout_.names[i] == column
                         : name_key(layout_.names[i]) == name_key(column))
                found.push_back(i);
        }
        if (found.size() > 1)
            fail(ErrorKind::argument,
                 "columns {1} and {2} of {0} are both called '{3}'; choose one, as in NAME={0}:{1}",
                 name_, found[0] + 1, found[1] + 1, column);
        if (!found.empty()) return found[0];
    }
    return std::nullopt;
}

std::size_t CsvTable::require(const std::string& column) const {
    if (const auto found = find(column)) return *found;
    std::size_t number = 0;
    if (parse_number(column, number).ptr == column.data() + column.size() && number >= 1 &&
        number <= width())
        return number - 1;
    fail(ErrorKind::argument, "{} has no column '{}'; {}{}", name_, column, columns_text(),
         did_you_mean(column, layout_.names));
}

std::string CsvTable::columns_text() const {
    return has_header() ? "its columns are " + join(layout_.names)
                        : fmt::format("it has no header, so its columns go by number, from 1 to {}",
                                      width());
}

runtime::Array CsvTable::read_matrix(DType type) const {
    std::vector<CsvColumn> columns;
    for (std::size_t i = 0; i < width(); ++i) columns.push_back({i, type});
    read(columns);
    runtime::Array matrix =
        allocate_anywhere(type, runtime::Axes(std::array<std::int64_t, 2>{
                                    columns[0].values.shape[0], std::ssize(columns)}));
    for (std::int64_t row = 0; row < matrix.shape[0]; ++row) {
        for (std::int64_t i = 0; i < matrix.shape[1]; ++i) {
            const runtime::Array& values = columns[i].values;
            Scalar::load(values.type,
                         devices::host_pointer(values.origin + row * values.strides[0]))
                .to(type)
                ->store(devices::host_pointer(matrix.origin + row * matrix.strides[0] +
                                              i * matrix.strides[1]));
        }
    }
    return matrix;
}

}  // namespace fw::formats
