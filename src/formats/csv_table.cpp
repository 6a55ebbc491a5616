#include "formats/csv_table.h"

#include <cmath>

#include "devices/host/host_device.h"
#include "formats/csv_numbers.h"
#include "formats/csv_records.h"
#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {
namespace {

/// So much of the file is in memory at once.
constexpr std::size_t window_bytes = 4 << 20;

bool has_comma(const Cell& cell) {
    return cell.raw.find(',') != std::string_view::npos;
}

std::string bare_letters(std::string_view text) {
    std::string letters = lowered(text);
    std::erase_if(letters, [](char letter) {
        return std::string_view(" .,;:!'\"-_").find(letter) != std::string_view::npos;
    });
    return letters;
}

std::string excerpt(const Cell& cell) {
    constexpr std::size_t longest = 40;
    const std::string text = as_utf8(cell.content().substr(0, 1 << 12));
    std::size_t end = longest;
    while (end < text.size() && continues_character(text[end])) ++end;
    return text.substr(0, end) + (end < text.size() ? "..." : "");
}

}  // namespace

/// Reads with one decimal mark, and notes the cells that bear on whether that was the right one.
class CsvTable::Pass {
public:
    Pass(const CsvTable& table, std::span<CsvColumn> columns, char mark)
        : table_(table),
          columns_(columns),
          mark_(mark),
          records_(table.text_, table.layout_.data_start, table.layout_.separator),
          bools_(columns.size()) {}

    /// False if it met a number that needs the other mark.
    bool run(std::int64_t most_rows) {
        for (CsvColumn& column : columns_) {
            column.texts.clear();
            if (column.type)
                column.values = allocate_anywhere(*column.type, runtime::Axes({&most_rows, 1}));
        }
        for (std::size_t kept_from = 0; records_.next(); ++rows_) {
            require_shape();
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                if (!take(i)) return false;
            }
            if (records_.start() < kept_from + window_bytes) continue;
            table_.file_.forget(kept_from = records_.start());
        }
        return true;
    }

    void finish() {
        // In a file with semicolons, a dot before three digits is as likely to group them.
        if (doubtful_ && !telling_ &&
            (has_comma(doubtful_->cell) || table_.layout_.separator == ';'))
            refuse(*doubtful_,
                   "could have a decimal mark or a thousands separator; give the decimal mark with "
                   "--decimal , or --decimal .");
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            runtime::Array& values = columns_[i].values;
            if (columns_[i].type) values = values.slice(0, 0, rows_, 1);
            if (rows_ > 0 && bools_[i] == rows_) values = as_bools(values);
        }
        if (first_empty_)
            warn(fmt::format("{} has {}, read as NaN; the first is in {}", table_.name_,
                             count_of(empty_cells_, "empty cell"), place_text(*first_empty_)));
        if (first_near_miss_)
            warn(fmt::format(
                "in {}, {}, '{}' differs from the formula's text only in case or punctuation, and "
                "so is not equal to it",
                table_.name_, place_text(*first_near_miss_), excerpt(first_near_miss_->cell)));
    }

private:
    struct Place {
        std::size_t row_start;
        std::size_t column;
        Cell cell;
    };

    std::size_t line_at(std::size_t offset) const {
        return 1 + count_line_ends(table_.text_.substr(0, offset));
    }

    std::string place_text(const Place& place) const {
        const std::vector<std::string>& names = table_.layout_.names;
        return fmt::format("row {}, column {}{}", line_at(place.row_start), place.column + 1,
                           table_.has_header() ? fmt::format(" ('{}')", names[place.column]) : "");
    }

    [[noreturn]] void refuse(const Place& place, std::string_view problem) const {
        fail(ErrorKind::file, "cannot read {}: in {}, '{}' {}", table_.name_, place_text(place),
             excerpt(place.cell), problem);
    }

    /// A short row lacks its last cells, unless there is no telling which it lacks.
    void require_shape() const {
        const std::span cells(records_.cells());
        const std::size_t width = table_.width();
        if (records_.is_unclosed())
            fail(ErrorKind::file, "cannot read {}: a quote in row {} is never closed", table_.name_,
                 line_at(records_.start()));
        const auto is_empty = [](const Cell& cell) { return cell.content().empty(); };
        if (cells.size() >= width
                ? std::ranges::all_of(cells.subspan(width), is_empty)
                : table_.has_header() && table_.layout_.separator != ' ' && cells.size() > 1)
            return;
        fail(ErrorKind::file,
             "cannot read {}: row {} has {}, but the table has {}; quote any cell that holds the "
             "separator, '{}', or name another with --separator",
             table_.name_, line_at(records_.start()), count_of(cells.size(), "cell"),
             count_of(width, "column"), table_.layout_.separator);
    }

    std::optional<Scalar> number_at(const Place& place) {
        const std::string_view content = place.cell.content();
        if (content.empty()) {
            if (empty_cells_++ == 0) first_empty_ = place;
            return Scalar::of<double>(NAN);
        }
        const std::optional<Scalar> number = read_cell(content, mark_);
        const bool is_given = table_.decimal_mark_ != 0;
        if (number &&
            (is_given || telling_ || content.find_first_of(".,") == std::string_view::npos))
            return number;

        const bool has_other_reading = read_cell(content, mark_ == '.' ? ',' : '.').has_value();
        if (number) {
            std::optional<Place>& first = has_other_reading ? doubtful_ : telling_;
            // A comma is the graver doubt.
            if (!first || (!has_comma(first->cell) && has_comma(place.cell))) first = place;
            return number;
        }
        if (!has_other_reading) refuse(place, "is not a number");
        if (is_given) refuse(place, fmt::format("is not a number with --decimal {}", mark_));
        if (!telling_ && mark_ == '.') return std::nullopt;
        refuse(place, "has another decimal mark than the rest of the table; write them all alike");
    }

    Scalar word_at(const Place& place, const std::vector<std::string>& words) {
        const std::string text(trimmed(place.cell.text()));
        const auto found = std::ranges::find(words, text);
        if (found == words.end() && !first_near_miss_ &&
            std::ranges::count(words, bare_letters(text), bare_letters) > 0)
            first_near_miss_ = place;
        return Scalar::of(found == words.end() ? -1 : found - words.begin());
    }

    bool take(std::size_t i) {
        CsvColumn& column = columns_[i];
        const std::vector<Cell>& cells = records_.cells();
        const Place place{records_.start(), column.number,
                          column.number < cells.size() ? cells[column.number] : Cell()};
        if (!column.type) {
            column.texts.push_back(place.cell.text());
            return true;
        }
        std::optional<Scalar> number =
            column.words.empty() ? number_at(place) : word_at(place, column.words);
        if (!number) return false;
        bools_[i] += number->type == DType::boolean ? 1 : 0;
        if (number->type != *column.type) number = number->to(*column.type);
        if (!number)
            refuse(place,
                   fmt::format("is not a whole number that {} holds", name_of(*column.type)));
        number->store(devices::host_pointer(column.values.origin + rows_ * size_of(*column.type)));
        return true;
    }

    static runtime::Array as_bools(const runtime::Array& numbers) {
        runtime::Array bools = allocate_anywhere(DType::boolean, numbers.shape);
        for (std::int64_t i = 0; i < numbers.shape[0]; ++i)
            Scalar::of(Scalar::load(numbers.type,
                                    devices::host_pointer(numbers.origin + i * numbers.strides[0]))
                           .bits != 0)
                .store(devices::host_pointer(bools.origin + i));
        return bools;
    }

    const CsvTable& table_;
    std::span<CsvColumn> columns_;
    char mark_;
    Records records_;
    std::int64_t rows_ = 0;
    /// For each column, its cells that are `true` or `false`.
    std::vector<std::int64_t> bools_;
    std::size_t empty_cells_ = 0;
    std::optional<Place> first_empty_;
    std::optional<Place> first_near_miss_;
    /// A number that only this mark reads, and one that each mark reads in its own way.
    std::optional<Place> telling_;
    std::optional<Place> doubtful_;
};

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

void CsvTable::read(std::span<CsvColumn> columns) const {
    std::size_t lines = 1;
    for (std::size_t at = 0; at < text_.size(); at += window_bytes) {
        lines += count_line_ends(text_.substr(at, window_bytes));
        file_.forget(at);
    }
    const auto most_rows = static_cast<std::int64_t>(lines);
    Pass first(*this, columns, decimal_mark_ != 0 ? decimal_mark_ : '.');
    if (first.run(most_rows)) return first.finish();
    Pass second(*this, columns, ',');
    second.run(most_rows);
    second.finish();
}

runtime::Array CsvTable::read_matrix(DType type) const {
    std::vector<CsvColumn> columns;
    for (std::size_t i = 0; i < width(); ++i) columns.push_back({i, type});
    read(columns);
    runtime::Array matrix = allocate_anywhere(
        type, runtime::Axes(std::array{columns[0].values.shape[0], std::ssize(columns)}));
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
