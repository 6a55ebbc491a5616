// Turning the cells of a table's columns into values.
#include <cmath>
#include <list>

#include "devices/host/host_device.h"
#include "formats/csv_numbers.h"
#include "formats/csv_table.h"
#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "support/parallel.h"
#include "support/text.h"

namespace fw::formats {
namespace {

struct Place {
    std::size_t row_start;
    std::size_t column;
    Cell cell;
};

/// The part of the file that a thread has in memory at once, and what it found there.
struct Chunk {
    std::size_t begin;
    std::size_t end;
    /// Where its values go, which leaves room for a row from each line before it.
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    std::size_t empty_cells = 0;
    std::optional<Place> first_empty = {};
    std::optional<Place> near_miss = {};
};

/// A column that is read for its values.
struct Target {
    Target(CsvColumn& wanted, bool has_rows) : column(wanted), types{*wanted.type} {
        using enum DType;
        if (column.type == float64) types = {float64, int64, uint64, float64};
        if (column.type == boolean) types = {boolean, int64, uint64, int64};
        if (has_rows && !column.width && column.words.empty()) types.push_front(boolean);
        std::ranges::transform(column.words, std::back_inserter(legacy_words), in_windows_1252);
    }

    CsvColumn& column;
    /// It gets the first of them that holds every cell exactly, or else the last.
    std::list<DType> types;
    std::atomic<bool> needs_next_type = false;
    /// Its words in Windows-1252, where that has them.
    std::vector<std::optional<std::string>> legacy_words;
};

std::byte* row_of(const runtime::Array& values, std::int64_t row) {
    return devices::host_pointer(values.origin + row * values.strides[0]);
}

std::string bare_letters(std::string_view text) {
    std::string letters = lowered(text);
    std::erase_if(letters, [](char c) { return std::strchr(" .,;:!'\"-_", c) != nullptr; });
    return letters;
}

bool has_mark(std::string_view text) {
    return std::ranges::any_of(text, [](char c) { return c == '.' || c == ','; });
}

class Reader {
public:
    Reader(const Input& file, const CsvLayout& layout, std::span<CsvColumn> columns)
        : file_(file), layout_(layout), columns_(columns) {}

    void read(std::string_view name) {
        std::vector<Chunk> chunks = cut();
        try {
            convert(chunks);
        } catch (const Error&) {
            // A cut may be within quotes. If it is not, this finds the fault that comes first.
            chunks = {{layout_.begin, layout_.end}};
            convert(chunks);
        }
        Chunk& all = chunks[0];
        for (const Chunk& later : std::span(chunks).subspan(1)) append(all, later);
        for (CsvColumn& column : columns_) {
            if (column.type) column.values = column.values.slice(0, 0, all.rows, 1);
            if (!column.type) column.texts.resize(all.rows);
        }
        if (const std::optional<Place> place = all.first_empty)
            warn(fmt::format("{} has {}, read as NaN; the first is in {}", name,
                             count_of(all.empty_cells, "empty cell"), where(*place)));
        if (const std::optional<Place> place = all.near_miss)
            warn(fmt::format("in {}, {}, '{:.40}' {}", name, where(*place), place->cell.content(),
                             "differs from the formula's text only in case or punctuation, and so "
                             "is not equal to it"));
    }

private:
    std::string where(const Place& place) const {
        return fmt::format("row {}, column {}{}", row_at(text_, place.row_start), place.column + 1,
                           layout_.names.empty() ? "" : " ('" + layout_.names[place.column] + "')");
    }

    [[noreturn]] void refuse(const Place& place, std::string_view problem) const {
        fail(ErrorKind::file, "in {}, '{:.40}' {}", where(place), place.cell.content(), problem);
    }

    std::vector<Chunk> cut() {
        std::vector<Chunk> chunks;
        std::size_t at = layout_.begin;
        do {
            const std::size_t bytes = chunks.empty() ? 1 << 14 : 1 << 20;
            chunks.push_back({at, next_line(text_, std::min(at + bytes, text_.size()))});
            file_->forget(std::exchange(at, chunks.back().end), chunks.back().end);
        } while (at < text_.size());
        for_each(chunks, [&](Chunk& chunk) {
            chunk.rows = count_lines(text_.substr(chunk.begin, chunk.end - chunk.begin));
        });
        for (Chunk& chunk : chunks)
            chunk.first_row = std::exchange(most_rows_, most_rows_ + chunk.rows);
        return chunks;
    }

    void for_each(std::span<Chunk> chunks, FunctionRef<void(Chunk&)> work) const {
        parallel_for(std::ssize(chunks), [&](std::int64_t i) {
            work(chunks[i]);
            file_->forget(chunks[i].begin, chunks[i].end);
        });
    }

    void convert(std::span<Chunk> chunks) {
        targets_.clear();
        for (CsvColumn& column : columns_) {
            if (column.type) targets_.emplace_back(column, most_rows_ > 0);
            if (!column.type) column.texts.resize(most_rows_);
        }
        // The short first chunk mostly settles the types, so that the rest is read only once.
        if (chunks.size() > 1) convert_until_types_hold(chunks.first(1));
        convert_until_types_hold(chunks);
    }

    void convert_until_types_hold(std::span<Chunk> chunks) {
        do {
            for (Target& target : targets_) {
                if (target.needs_next_type.exchange(false)) target.types.pop_front();
                Axes shape({&most_rows_, 1});
                if (target.column.width) shape.push_back(std::int64_t(*target.column.width));
                target.column.values = allocate_anywhere(target.types.front(), shape);
            }
            for_each(chunks, [&](Chunk& chunk) {
                chunk = converted({chunk.begin, chunk.end, chunk.first_row});
            });
        } while (std::ranges::any_of(targets_, &Target::needs_next_type));
    }

    [[gnu::flatten]] Chunk converted(Chunk chunk) {
        const std::string_view text = text_.substr(0, chunk.end);
        for (Record row{chunk.begin}; layout_.next_row(text, row); ++chunk.rows) {
            for (CsvColumn& column : columns_) {
                if (!column.type)
                    column.texts[chunk.first_row + chunk.rows] = row.cells[column.number].text();
            }
            for (Target& target : targets_) {
                if (!target.needs_next_type) store_row(row, target, chunk);
            }
        }
        return chunk;
    }

    /// Closes the gap left by any lines that were not rows.
    void append(Chunk& all, const Chunk& later) {
        for (CsvColumn& column : columns_) {
            if (all.rows == later.first_row) break;
            if (column.type) {
                const auto row = [&](std::int64_t i) { return row_of(column.values, i); };
                std::copy(row(later.first_row), row(later.first_row + later.rows), row(all.rows));
            } else {
                const auto first = column.texts.begin() + later.first_row;
                std::move(first, first + later.rows, column.texts.begin() + all.rows);
            }
        }
        all.rows += later.rows;
        all.empty_cells += later.empty_cells;
        if (!all.first_empty) all.first_empty = later.first_empty;
        if (!all.near_miss) all.near_miss = later.near_miss;
    }

    void store_row(const Record& row, Target& target, Chunk& chunk) {
        const CsvColumn& column = target.column;
        const runtime::Array& values = column.values;
        std::byte* element = row_of(values, chunk.first_row + chunk.rows);
        for (std::size_t i = column.number; i < column.number + column.width.value_or(1); ++i) {
            if (!read_usual(row.cells[i].raw, mark_, values.type, element))
                store({row.start, i, row.cells[i]}, target, element, chunk);
            element += values.strides[values.rank() - 1];
        }
    }

    /// Any cell but the usual ones. Kept out of line, it does not slow those.
    [[gnu::noinline]] void store(const Place& place, Target& target, void* element, Chunk& chunk) {
        const CsvColumn& column = target.column;
        const DType type = target.types.front();
        const bool is_last = target.types.size() == 1;
        const Scalar number =
            column.words.empty() ? number_at(place, chunk) : word_at(place, target, chunk);
        const auto held = is_last && is_float(type) ? number.to(type) : exactly(number, type);
        // 0 and 1 are bools only where bools are wanted.
        if (held && (type != DType::boolean || number.type == type || column.type == type))
            return held->store(element);
        if (is_last)
            refuse(place, fmt::format("is not a whole number that {} holds", name_of(type)));
        target.needs_next_type = true;
    }

    Scalar number_at(const Place& place, Chunk& chunk) {
        const std::string_view text = place.cell.content();
        if (text.empty()) {
            if (chunk.empty_cells++ == 0) chunk.first_empty = place;
            return Scalar::of<double>(NAN);
        }
        if (mark_ == 0 && has_mark(text)) mark_ = find_mark();
        if (const auto number = read_cell(text, mark_ == ',' ? ',' : '.')) return *number;
        if (!is_number(text)) refuse(place, "is not a number");
        if (const char given = layout_.options.decimal_mark)
            refuse(place, fmt::format("is not a number with --decimal {}", given));
        refuse(place, "has another decimal mark than the rest of the table; write them all alike");
    }

    /// That of the first number that only one mark reads.
    char find_mark() const {
        // Beside semicolons or decimal commas, a dot before three digits may well group them.
        const bool doubts_dots = layout_.dialect.separator == ';' || layout_.has_decimal_commas;
        std::optional<Place> doubtful;
        for (Record row{layout_.begin}; layout_.next_row(text_, row);) {
            for (const Target& target : targets_) {
                const CsvColumn& column = target.column;
                for (std::size_t i = 0; column.words.empty() && i < column.width.value_or(1); ++i) {
                    const std::string_view text = row.cells[column.number + i].content();
                    if (!has_mark(text) || !is_number(text)) continue;
                    if (!read_cell(text, ',')) return '.';
                    if (!read_cell(text, '.')) return ',';
                    if (!doubtful && (doubts_dots || text.find(',') != std::string_view::npos))
                        doubtful = {row.start, column.number + i, {text}};
                }
            }
        }
        if (!doubtful) return '.';
        refuse(*doubtful,
               "could have a decimal mark or a thousands separator; give the decimal mark with "
               "--decimal , or --decimal .");
    }

    Scalar word_at(const Place& place, const Target& target, Chunk& chunk) const {
        const std::vector<std::string>& words = target.column.words;
        const std::string text(trimmed(place.cell.text()));
        for (std::size_t i = 0; i < words.size(); ++i) {
            if (words[i] == text || target.legacy_words[i] == text) return Scalar::of(i);
        }
        if (std::ranges::count(target.legacy_words, std::optional<std::string>()) > 0 &&
            printable(text) != text)
            refuse(place, "is not UTF-8, and so cannot be compared; give its --encoding");
        if (!chunk.near_miss && std::ranges::count(words, bare_letters(text), bare_letters) > 0)
            chunk.near_miss = place;
        return Scalar::of(-1);
    }

    const Input& file_;
    const CsvLayout& layout_;
    std::string_view text_ = chars_of(file_).substr(0, layout_.end);
    std::span<CsvColumn> columns_;
    std::list<Target> targets_;
    std::int64_t most_rows_ = 0;
    /// The decimal mark, once a cell has needed it. Threads that race for it find the same.
    std::atomic<char> mark_ = layout_.options.decimal_mark;
};

}  // namespace

void CsvTable::read(std::span<CsvColumn> columns) const {
    reading(name_, [&] { Reader(file_, layout_, columns).read(name_); });
}

}  // namespace fw::formats
