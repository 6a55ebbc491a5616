#include "formats/csv_columns.h"

#include <cmath>
#include <ranges>

#include "devices/host/host_device.h"
#include "formats/csv_numbers.h"
#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "support/numbers.h"
#include "support/parallel.h"
#include "support/text.h"

namespace fw::formats {
namespace {

/// A thread has so much of the file in memory at once.
constexpr std::size_t chunk_bytes = 1 << 20;

struct Chunk {
    std::size_t begin = 0;
    std::size_t end = 0;
    /// Where its values go, which leaves room for a row from each line before it.
    std::int64_t first_row = 0;
};

/// A number needs the other decimal mark, so the reading starts again.
struct WrongMark : std::exception {};

std::string bare_letters(std::string_view text) {
    std::string letters = lowered(text);
    std::erase_if(letters, [](char c) { return std::strchr(" .,;:!'\"-_", c) != nullptr; });
    return letters;
}

/// Several times as fast as std::from_chars, since so few digits cannot overflow.
std::optional<std::uint64_t> read_digits(std::string_view text) {
    if (text.empty() || text.size() > 19) return std::nullopt;
    std::uint64_t whole = 0;
    for (const char digit : text) {
        if (digit < '0' || digit > '9') return std::nullopt;
        whole = 10 * whole + (digit - '0');
    }
    return whole;
}

std::byte* element_at(const runtime::Array& values, std::int64_t row) {
    return devices::host_pointer(values.origin + row * values.strides[0]);
}

runtime::Array as_bools(const runtime::Array& numbers) {
    runtime::Array bools = allocate_anywhere(DType::boolean, numbers.shape);
    for (std::int64_t i = 0; i < numbers.shape[0]; ++i)
        Scalar::of(Scalar::load(numbers.type, element_at(numbers, i)).bits != 0)
            .store(element_at(bools, i));
    return bools;
}

/// Reads with one decimal mark, and notes the cells that bear on whether that was the right one.
class ChunkReader {
public:
    ChunkReader(const CsvText& table, std::span<CsvColumn> columns, const Chunk& chunk, char mark)
        : table_(table),
          text_(chars_of(table.file).substr(0, chunk.end)),
          columns_(columns),
          mark_(mark),
          record_{chunk.begin},
          first_row_(chunk.first_row),
          found_(columns.size()) {}

    void run() {
        std::size_t kept_from = record_.end;
        while (table_.layout.dialect.next(text_, record_)) {
            if (!is_row()) continue;
            for (std::size_t i = 0; i < columns_.size(); ++i) {
                if (!take_plain(columns_[i], found_[i])) take(columns_[i], found_[i]);
            }
            ++rows_;
            if (record_.end >= kept_from + chunk_bytes)
                table_.file->forget(std::exchange(kept_from, record_.end), record_.end);
        }
        table_.file->forget(kept_from, record_.end);
    }

    /// Takes over what was found in the chunk that follows.
    void absorb(ChunkReader& later) {
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            Found more = std::move(later.found_[i]);
            found_[i].bools += more.bools;
            found_[i].is_rounded |= more.is_rounded;
            std::ranges::move(more.texts, std::back_inserter(found_[i].texts));
            found_[i].large.insert(found_[i].large.end(), more.large.begin(), more.large.end());
            const runtime::Array& values = columns_[i].values;
            if (columns_[i].type && rows_ != later.first_row_)
                std::memmove(element_at(values, rows_), element_at(values, later.first_row_),
                             later.rows_ * size_of(values.type));
        }
        rows_ += later.rows_;
        empty_cells_ += later.empty_cells_;
        for (const auto first : {&ChunkReader::first_empty_, &ChunkReader::first_near_miss_,
                                 &ChunkReader::telling_, &ChunkReader::doubtful_}) {
            if (!(this->*first)) this->*first = later.*first;
        }
    }

    void finish(bool is_matrix) {
        if (doubtful_ && !telling_)
            refuse(*doubtful_,
                   "could have a decimal mark or a thousands separator; give the decimal mark with "
                   "--decimal , or --decimal .");
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            columns_[i].texts = std::move(found_[i].texts);
            runtime::Array& values = columns_[i].values;
            if (columns_[i].type) values = values.slice(0, 0, rows_, 1);
            if (!is_matrix && rows_ > 0 && found_[i].bools == rows_) values = as_bools(values);
            if (!is_matrix) keep_whole(std::views::iota(i, i + 1));
        }
        if (is_matrix) keep_whole(std::views::iota(std::size_t{0}, columns_.size()));
        if (first_empty_)
            warn(fmt::format("{} has {}, read as NaN; the first is in {}", table_.name,
                             count_of(empty_cells_, "empty cell"), place_text(*first_empty_)));
        if (first_near_miss_)
            warn(fmt::format(
                "in {}, {}, '{}' differs from the formula's text only in case or punctuation, and "
                "so is not equal to it",
                table_.name, place_text(*first_near_miss_),
                excerpt(first_near_miss_->cell.content())));
    }

private:
    struct Place {
        std::size_t row_start;
        std::size_t column;
        Cell cell;
    };

    /// In one column.
    struct Found {
        std::int64_t bools = 0;
        std::vector<std::string> texts;
        /// The exact values of a float64 column's large whole numbers, in order.
        std::vector<std::uint64_t> large;
        bool is_rounded = false;
        /// The column's words in Windows-1252, where it has them.
        std::vector<std::optional<std::string>> legacy_words;

        void add_large(const Scalar& whole) {
            large.push_back(whole.bits);
            if (is_rounded) return;
            const std::optional<Scalar> back = whole.to(DType::float64)->to(whole.type);
            is_rounded = !back || back->bits != whole.bits;
        }
    };

    std::string place_text(const Place& place) const {
        const std::vector<std::string>& names = table_.layout.names;
        return fmt::format("row {}, column {}{}", row_at(chars_of(table_.file), place.row_start),
                           place.column + 1,
                           names.empty() ? "" : fmt::format(" ('{}')", names[place.column]));
    }

    [[noreturn]] void refuse(const Place& place, std::string_view problem) const {
        fail(ErrorKind::file, "in {}, '{}' {}", place_text(place), excerpt(place.cell.content()),
             problem);
    }

    /// False for a comment or an empty line. Throws if it is neither, nor a row.
    bool is_row() const {
        const CsvLayout& layout = table_.layout;
        const std::vector<Cell>& cells = record_.cells;
        const auto row = [&] { return row_at(text_, record_.start); };
        if (record_.is_comment) {
            if (table_.options.has_comments || !layout.could_be_row(record_)) return false;
            fail(ErrorKind::file,
                 "row {} could be a comment (--comments yes) or data (--comments no)", row());
        }
        if (record_.is_unclosed) fail(ErrorKind::file, "a quote in row {} is never closed", row());
        if (record_.is_blank()) return layout.is_missing_row(text_, record_);
        if (cells.size() == layout.width || layout.fits(record_)) return true;
        fail(ErrorKind::file,
             "row {} has {}, but the table has {}; write NaN for a missing cell, quote one that "
             "holds "
             "'{}', name another --separator, or --skip any titles",
             row(), count_of(cells.size(), "cell"), count_of(layout.width, "column"),
             layout.dialect.separator);
    }

    Scalar number_at(const Place& place) {
        const std::string_view content = place.cell.content();
        if (content.empty()) {
            if (empty_cells_++ == 0) first_empty_ = place;
            return Scalar::of<double>(NAN);
        }
        const std::optional<Scalar> number = read_cell(content, mark_);
        const bool is_given = table_.options.decimal_mark != 0;
        if (number && (is_given || telling_ || content.find_first_of(".,") == std::string::npos))
            return *number;
        const bool has_other_reading = read_cell(content, mark_ == '.' ? ',' : '.').has_value();
        if (number) {
            // Beside semicolons or decimal commas, a dot before three digits may well group them.
            const bool may_group = content.find(',') != std::string::npos ||
                                   table_.layout.dialect.separator == ';' ||
                                   table_.layout.has_decimal_commas;
            if (!has_other_reading) telling_ = place;
            if (has_other_reading && may_group && !doubtful_) doubtful_ = place;
            return *number;
        }
        if (!has_other_reading) refuse(place, "is not a number");
        if (is_given) refuse(place, fmt::format("is not a number with --decimal {}", mark_));
        if (!telling_ && mark_ == '.') throw WrongMark();
        refuse(place, "has another decimal mark than the rest of the table; write them all alike");
    }

    Scalar word_at(const Place& place, const std::vector<std::string>& words, Found& found) {
        if (found.legacy_words.empty())
            std::ranges::transform(words, std::back_inserter(found.legacy_words), in_windows_1252);
        const std::string text(trimmed(place.cell.text()));
        for (std::size_t i = 0; i < words.size(); ++i) {
            if (words[i] == text || found.legacy_words[i] == text) return Scalar::of(i);
        }
        if (std::ranges::count(found.legacy_words, std::optional<std::string>()) > 0 &&
            printable(text) != text)
            refuse(place, "is not UTF-8, and so cannot be compared; give its --encoding");
        if (!first_near_miss_ && std::ranges::count(words, bare_letters(text), bare_letters) > 0)
            first_near_miss_ = place;
        return Scalar::of(-1);
    }

    /// The usual cases: a run of digits, and any plain number once the mark is known to be a dot.
    bool take_plain(const CsvColumn& column, Found& found) {
        if (column.type != DType::float64 || column.number >= record_.cells.size()) return false;
        const std::string_view cell = record_.cells[column.number].raw;
        auto& value = *reinterpret_cast<double*>(element_at(column.values, first_row_ + rows_));
        const bool has_dots = mark_ == '.' && (telling_ || table_.options.decimal_mark != 0);
        if (const auto whole = has_dots && found.large.empty() ? std::nullopt : read_digits(cell)) {
            value = static_cast<double>(*whole);
            if (is_large(value)) found.add_large(Scalar::of(*whole));
            return true;
        }
        if (!has_dots) return false;
        const auto [stop, error] = parse_number(cell, value);
        return error == std::errc() && stop == cell.data() + cell.size() && !is_large(value);
    }

    void take(const CsvColumn& column, Found& found) {
        const Place place{
            record_.start, column.number,
            column.number < record_.cells.size() ? record_.cells[column.number] : Cell()};
        if (!column.type) return found.texts.push_back(place.cell.text());
        const Scalar exact =
            column.words.empty() ? number_at(place) : word_at(place, column.words, found);
        found.bools += exact.type == DType::boolean ? 1 : 0;
        if (is_integer(exact.type) && column.type == DType::float64) found.add_large(exact);
        const std::optional<Scalar> number = exact.to(*column.type);
        if (!number ||
            (!is_float(*column.type) && is_float(exact.type) && is_large(exact.as_double())))
            refuse(place,
                   fmt::format("is not a whole number that {} holds", name_of(*column.type)));
        number->store(element_at(column.values, first_row_ + rows_));
    }

    std::span<double> doubles_of(std::size_t i) const {
        return {reinterpret_cast<double*>(element_at(columns_[i].values, 0)), std::size_t(rows_)};
    }

    bool can_be(DType type, std::size_t i) const {
        auto large = found_[i].large.begin();
        return std::ranges::all_of(doubles_of(i), [&](double value) {
            if (value != std::trunc(value) || (value < 0 && type == DType::uint64)) return false;
            if (!is_large(value)) return true;
            if (large == found_[i].large.end()) return false;
            return *large++ <= highest_of(type) || value < 0;
        });
    }

    /// If float64 has rounded a cell of those columns, gives them an integer type that holds all.
    void keep_whole(std::ranges::iota_view<std::size_t, std::size_t> group) {
        if (std::ranges::none_of(group, [&](std::size_t i) { return found_[i].is_rounded; }))
            return;
        for (const DType type : {DType::int64, DType::uint64}) {
            if (!std::ranges::all_of(group, [&](std::size_t i) { return can_be(type, i); }))
                continue;
            for (const std::size_t i : group) {
                auto large = found_[i].large.begin();
                for (double& value : doubles_of(i)) {
                    const std::uint64_t bits =
                        is_large(value) ? *large++ : static_cast<std::int64_t>(value);
                    std::memcpy(&value, &bits, sizeof bits);
                }
                columns_[i].values.type = type;
            }
            return;
        }
    }

    const CsvText& table_;
    std::string_view text_;
    std::span<CsvColumn> columns_;
    char mark_;
    Record record_;
    std::int64_t first_row_;
    std::int64_t rows_ = 0;
    std::vector<Found> found_;
    std::size_t empty_cells_ = 0;
    std::optional<Place> first_empty_;
    std::optional<Place> first_near_miss_;
    /// A number that only this mark reads, and one that each mark reads in its own way.
    std::optional<Place> telling_;
    std::optional<Place> doubtful_;
};

}  // namespace

void read_columns(const CsvText& table, std::span<CsvColumn> columns, bool is_matrix) {
    const std::string_view text = chars_of(table.file).substr(0, table.layout.end);
    std::vector<Chunk> chunks;
    std::int64_t most_rows = 1;
    for (std::size_t at = table.layout.begin; chunks.empty() || at < text.size();) {
        const std::size_t line_end = text.find('\n', at + chunk_bytes);
        const std::size_t end = line_end == std::string_view::npos ? text.size() : line_end + 1;
        chunks.push_back({at, end, most_rows - 1});
        most_rows += static_cast<std::int64_t>(count_line_ends(text.substr(at, end - at)));
        table.file->forget(std::exchange(at, end), end);
    }
    const auto allocate = [&](DType type, std::int64_t count) {
        return allocate_anywhere(type, runtime::Axes(std::array{count * most_rows}));
    };
    // A matrix may have millions of short columns, so they share one allocation.
    const runtime::Array all =
        is_matrix ? allocate(*columns[0].type, std::ssize(columns)) : runtime::Array();
    for (std::int64_t i = 0; i < std::ssize(columns); ++i) {
        if (columns[i].type)
            columns[i].values = is_matrix ? all.slice(0, i * most_rows, most_rows, 1)
                                          : allocate(*columns[i].type, 1);
    }
    for (char mark = table.options.decimal_mark == ',' ? ',' : '.';;) {
        std::vector<ChunkReader> readers;
        for (const Chunk& chunk : chunks) readers.emplace_back(table, columns, chunk, mark);
        try {
            parallel_for(std::ssize(readers), [&](std::int64_t i) { readers[i].run(); });
        } catch (const WrongMark&) {
            mark = ',';
            continue;
        } catch (const Error&) {
            if (chunks.size() == 1) throw;
            // A quoted cell may run from one chunk into the next. If not, this finds the first
            // fault.
            chunks = {{table.layout.begin, text.size()}};
            mark = table.options.decimal_mark == ',' ? ',' : '.';
            continue;
        }
        for (ChunkReader& later : std::span(readers).subspan(1)) readers[0].absorb(later);
        return readers[0].finish(is_matrix);
    }
}

}  // namespace fw::formats
