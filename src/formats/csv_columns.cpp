#include "formats/csv_columns.h"

#include <atomic>
#include <cmath>

#include "devices/host/host_device.h"
#include "formats/csv_numbers.h"
#include "formats/csv_records.h"
#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/parallel.h"
#include "support/text.h"

namespace fw::formats {
namespace {

/// A thread has so much of the file in memory at once.
constexpr std::size_t window_bytes = 1 << 20;

struct Stretch {
    std::size_t begin = 0;
    std::size_t end = 0;
    /// Where its values go, which leaves room for a row from each line before it.
    std::int64_t first_row = 0;
    std::int64_t lines = 0;
};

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

/// Reads with one decimal mark, and notes the cells that bear on whether that was the right one.
class Pass {
public:
    Pass(const CsvText& table, std::span<CsvColumn> columns, const Stretch& stretch, char mark)
        : table_(table),
          columns_(columns),
          mark_(mark),
          records_(table.text.substr(0, stretch.end), stretch.begin, table.layout.separator),
          first_row_(stretch.first_row),
          bools_(columns.size()),
          texts_(columns.size()) {}

    /// False if it met a number that needs the other mark.
    bool run() {
        std::size_t kept_from = records_.end();
        for (; records_.next(); ++rows_) {
            require_shape();
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                if (!take_plain(i) && !take(i)) return false;
            }
            if (records_.end() < kept_from + window_bytes) continue;
            table_.file.forget(kept_from, records_.end());
            kept_from = records_.end();
        }
        table_.file.forget(kept_from, records_.end());
        return true;
    }

    /// Takes over what was found in the stretch that follows.
    void absorb(Pass& later) {
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            bools_[i] += later.bools_[i];
            for (std::string& text : std::exchange(later.texts_[i], {}))
                texts_[i].push_back(std::move(text));
            const CsvColumn& column = columns_[i];
            if (column.type && rows_ != later.first_row_)
                std::memmove(value_at(column, rows_), later.value_at(column, 0),
                             later.rows_ * size_of(*column.type));
        }
        rows_ += later.rows_;
        empty_cells_ += later.empty_cells_;
        for (const auto first : {&Pass::first_empty_, &Pass::first_near_miss_, &Pass::telling_}) {
            if (!(this->*first)) this->*first = later.*first;
        }
        if (later.doubtful_) note(doubtful_, *later.doubtful_);
    }

    void finish() {
        // In a file with semicolons, a dot before three digits is as likely to group them.
        if (doubtful_ && !telling_ &&
            (has_comma(doubtful_->cell) || table_.layout.separator == ';'))
            refuse(*doubtful_,
                   "could have a decimal mark or a thousands separator; give the decimal mark with "
                   "--decimal , or --decimal .");
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            runtime::Array& values = columns_[i].values;
            columns_[i].texts = std::move(texts_[i]);
            if (columns_[i].type) values = values.slice(0, 0, rows_, 1);
            if (rows_ > 0 && bools_[i] == rows_) values = as_bools(values);
        }
        if (first_empty_)
            warn(fmt::format("{} has {}, read as NaN; the first is in {}", table_.name,
                             count_of(empty_cells_, "empty cell"), place_text(*first_empty_)));
        if (first_near_miss_)
            warn(fmt::format(
                "in {}, {}, '{}' differs from the formula's text only in case or punctuation, and "
                "so is not equal to it",
                table_.name, place_text(*first_near_miss_), excerpt(first_near_miss_->cell)));
    }

private:
    struct Place {
        std::size_t row_start;
        std::size_t column;
        Cell cell;
    };

    /// Keeps the first, but a comma is the graver doubt.
    static void note(std::optional<Place>& first, const Place& place) {
        if (!first || (!has_comma(first->cell) && has_comma(place.cell))) first = place;
    }

    std::byte* value_at(const CsvColumn& column, std::int64_t row) const {
        return devices::host_pointer(column.values.origin +
                                     (first_row_ + row) * column.values.strides[0]);
    }

    std::size_t line_at(std::size_t offset) const {
        return 1 + count_line_ends(table_.text.substr(0, offset));
    }

    std::string place_text(const Place& place) const {
        const std::vector<std::string>& names = table_.layout.names;
        return fmt::format(
            "row {}, column {}{}", line_at(place.row_start), place.column + 1,
            !table_.layout.names.empty() ? fmt::format(" ('{}')", names[place.column]) : "");
    }

    [[noreturn]] void refuse(const Place& place, std::string_view problem) const {
        fail(ErrorKind::file, "cannot read {}: in {}, '{}' {}", table_.name, place_text(place),
             excerpt(place.cell), problem);
    }

    /// A short row lacks its last cells, unless there is no telling which it lacks.
    void require_shape() const {
        const std::span cells(records_.cells());
        const std::size_t width = table_.layout.width;
        if (records_.is_unclosed())
            fail(ErrorKind::file, "cannot read {}: a quote in row {} is never closed", table_.name,
                 line_at(records_.start()));
        const auto is_empty = [](const Cell& cell) { return cell.content().empty(); };
        if (cells.size() >= width ? std::ranges::all_of(cells.subspan(width), is_empty)
                                  : !table_.layout.names.empty() &&
                                        table_.layout.separator != ' ' && cells.size() > 1)
            return;
        fail(ErrorKind::file,
             "cannot read {}: row {} has {}, but the table has {}; quote any cell that holds the "
             "separator, '{}', or name another with --separator",
             table_.name, line_at(records_.start()), count_of(cells.size(), "cell"),
             count_of(width, "column"), table_.layout.separator);
    }

    std::optional<Scalar> number_at(const Place& place) {
        const std::string_view content = place.cell.content();
        if (content.empty()) {
            if (empty_cells_++ == 0) first_empty_ = place;
            return Scalar::of<double>(NAN);
        }
        const std::optional<Scalar> number = read_cell(content, mark_);
        const bool is_given = table_.decimal_mark != 0;
        if (number &&
            (is_given || telling_ || content.find_first_of(".,") == std::string_view::npos))
            return number;

        const bool has_other_reading = read_cell(content, mark_ == '.' ? ',' : '.').has_value();
        if (number) {
            note(has_other_reading ? doubtful_ : telling_, place);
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

    /// The usual case, once the decimal mark is known to be a dot.
    bool take_plain(std::size_t i) {
        const CsvColumn& column = columns_[i];
        if (mark_ != '.' || (!telling_ && table_.decimal_mark == 0) || !column.words.empty() ||
            column.type != DType::float64 || column.number >= records_.cells().size())
            return false;
        const std::string_view cell = records_.cells()[column.number].raw;
        const auto [stop, error] =
            parse_number(cell, *reinterpret_cast<double*>(value_at(column, rows_)));
        return error == std::errc() && stop == cell.data() + cell.size();
    }

    bool take(std::size_t i) {
        const CsvColumn& column = columns_[i];
        const std::vector<Cell>& cells = records_.cells();
        const Place place{records_.start(), column.number,
                          column.number < cells.size() ? cells[column.number] : Cell()};
        if (!column.type) {
            texts_[i].push_back(place.cell.text());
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
        number->store(value_at(column, rows_));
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

    const CsvText& table_;
    std::span<CsvColumn> columns_;
    char mark_;
    Records records_;
    std::int64_t first_row_;
    std::int64_t rows_ = 0;
    /// For each column, its cells that are `true` or `false`.
    std::vector<std::int64_t> bools_;
    std::vector<std::vector<std::string>> texts_;
    std::size_t empty_cells_ = 0;
    std::optional<Place> first_empty_;
    std::optional<Place> first_near_miss_;
    /// A number that only this mark reads, and one that each mark reads in its own way.
    std::optional<Place> telling_;
    std::optional<Place> doubtful_;
};

/// Of about `window_bytes`, and each from the start of a line.
std::vector<Stretch> cut_into_stretches(const CsvText& table) {
    std::vector<Stretch> stretches;
    Stretch last{.end = table.layout.data_start};
    do {
        const std::size_t line_end = table.text.find('\n', last.end + window_bytes);
        last = {.begin = last.end,
                .end = line_end == std::string_view::npos ? table.text.size() : line_end + 1,
                .first_row = last.first_row + last.lines};
        last.lines = static_cast<std::int64_t>(
            count_line_ends(table.text.substr(last.begin, last.end - last.begin)));
        table.file.forget(last.begin, last.end);
        stretches.push_back(last);
    } while (last.end < table.text.size());
    return stretches;
}

/// False if anything is amiss, as when a quoted cell runs from one stretch into the next.
bool read_in_parallel(const CsvText& table, std::span<CsvColumn> columns,
                      std::span<const Stretch> stretches, char mark) {
    std::vector<Pass> passes;
    for (const Stretch& stretch : stretches) passes.emplace_back(table, columns, stretch, mark);
    std::atomic<bool> is_sound = true;
    parallel_for(std::ssize(passes), [&](std::int64_t i) {
        try {
            if (is_sound && !passes[i].run()) is_sound = false;
        } catch (const Error&) {
            is_sound = false;
        }
    });
    if (!is_sound) return false;
    for (Pass& later : std::span(passes).subspan(1)) passes[0].absorb(later);
    passes[0].finish();
    return true;
}

}  // namespace

void read_columns(const CsvText& table, std::span<CsvColumn> columns) {
    const std::vector<Stretch> stretches = cut_into_stretches(table);
    const std::int64_t most_rows = stretches.back().first_row + stretches.back().lines + 1;
    for (CsvColumn& column : columns) {
        if (column.type)
            column.values = allocate_anywhere(*column.type, runtime::Axes({&most_rows, 1}));
    }
    const std::string marks = table.decimal_mark != 0 ? std::string{table.decimal_mark} : ".,";
    for (const char mark : marks) {
        if (stretches.size() > 1 && read_in_parallel(table, columns, stretches, mark)) return;
    }
    for (const char mark : marks) {
        Pass pass(table, columns, {table.layout.data_start, table.text.size()}, mark);
        if (pass.run()) return pass.finish();
    }
}

}  // namespace fw::formats
