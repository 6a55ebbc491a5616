#include "formats/csv_table.h"

#include "formats/encoding.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {

CsvTable::CsvTable(std::string name, Input file, const CsvOptions& options)
    : name_(std::move(name)), file_(std::move(file)) {
    reading(name_, [&] {
        if (auto text = decoded(chars_of(file_), options.encoding))
            file_ = Mapping::holding(std::move(*text));
        if (chars_of(file_).substr(0, 1 << 12).find('\0') != std::string_view::npos)
            fail(ErrorKind::file, "it is not text");
        layout_ = find_layout(chars_of(file_), options);
    });
}

bool CsvTable::has_titles() const {
    const std::string_view above = trimmed(chars_of(file_).substr(0, layout_.top));
    return !above.empty() && above != "\ufeff";
}

std::optional<std::size_t> CsvTable::find(const std::string& column) const {
    const std::string legacy = in_windows_1252(column).value_or(column);
    for (const bool is_exact : {true, false}) {
        const auto key = [&](const std::string& name) { return is_exact ? name : name_key(name); };
        const std::array keys{key(column), key(legacy)};
        std::vector<std::size_t> found;
        for (std::size_t i = 0; i < layout_.names.size(); ++i) {
            if (std::ranges::count(keys, key(layout_.names[i])) > 0) found.push_back(i);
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
        number <= layout_.width)
        return number - 1;
    fail(ErrorKind::argument, "{} has no column '{}'; {}{}", name_, column, columns_text(),
         did_you_mean(column, layout_.names));
}

std::string CsvTable::columns_text() const {
    if (layout_.names.empty())
        return fmt::format("it has no header, so its columns go by number, from 1 to {}",
                           layout_.width);
    const std::string names = join(layout_.names);
    return "its columns are " + names + (printable(names) == names ? "" : "; give its --encoding");
}

}  // namespace fw::formats
