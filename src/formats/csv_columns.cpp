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

/// A thread has so much of the file in memory at once.
constexpr std::size_t chunk_bytes = 1 << 19;

struct Place {
    std::size_t row_start;
    std::size_t column;
    Cell cell;
};

struct Chunk {
    std::size_t begin;
    std::size_t end;
    std::int64_t first_row;
    std::optional<Place> near_miss = {};
};

/// A column that is read for its values.
struct Target {
    CsvColumn& column;
    std::size_t width;
    /// It gets the first of them that holds every cell exactly, or else the last.
    std::vector<DType> types;
    std::atomic<bool> needs_next_type = false;
    bool has_only_bools = !column.is_matrix && column.words.empty();
    /// Its words in Windows-1252, where that has them.
    std::vector<std::optional<std::string>> legacy_words = {};
};

std::vector<DType> types_for(DType wanted) {
    using enum DType;
    if (wanted != float64 && wanted != boolean) return {wanted};
    return {wanted, int64, uint64, wanted == boolean ? int64 : float64};
}

std::string bare_letters(std::string_view text) {
    std::string letters = lowered(text);
    std::erase_if(letters, [](char c) { return std::strchr(" .,;:!'\"-_", c) != nullptr; });
    return letters;
}

/// Surveys the rows in order, since a quoted cell may hold line ends and any cell may show the
/// decimal mark. Then all threads convert the cells.
class Reader {
public:
    Reader(std::string_view name, const Input& file, const CsvLayout& layout)
        : name_(name), file_(file), layout_(layout) {}

    void read(std::span<CsvColumn> columns) {
        for (CsvColumn& column : columns) {
            if (!column.type) continue;
            Target& target =
                targets_.emplace_back(column, column.is_matrix ? layout_.width - column.number : 1,
                                      types_for(*column.type));
            for (const std::string& word : column.words)
                target.legacy_words.push_back(in_windows_1252(word));
        }
        survey(columns);
        // The first chunk mostly settles the types, which spares going over the rest again.
        if (chunks_.size() > 1) convert(std::span(chunks_).first(1));
        convert(chunks_);
        if (first_empty_)
            warn(fmt::format("{} has {}, read as NaN; the first is in {}", name_,
                             count_of(empty_cells_, "empty cell"), place_text(*first_empty_)));
        const auto missed =
            std::ranges::find_if(chunks_, [](auto& one) { return !!one.near_miss; });
        if (missed != chunks_.end())
            warn(fmt::format(
                "in {}, {}, '{:.40}' differs from the formula's text only in case or punctuation, "
                "and so is not equal to it",
                name_, place_text(*missed->near_miss), missed->near_miss->cell.content()));
    }

private:
    std::string place_text(const Place& place) const {
        return fmt::format("row {}, column {}{}", row_at(text_, place.row_start), place.column + 1,
                           layout_.names.empty() ? "" : " ('" + layout_.names[place.column] + "')");
    }

    [[noreturn]] void refuse(const Place& place, std::string_view problem) const {
        fail(ErrorKind::file, "in {}, '{:.40}' {}", place_text(place), place.cell.content(),
             problem);
    }

    void survey(std::span<CsvColumn> columns) {
        for (Record row{layout_.begin}; layout_.next_row(text_, row); ++rows_) {
            if (chunks_.empty() || row.start >= chunks_.back().begin + chunk_bytes) {
                if (!chunks_.empty()) file_->forget(chunks_.back().begin, row.start);
                chunks_.push_back({row.start, row.end, rows_});
            }
            chunks_.back().end = row.end;
            for (CsvColumn& column : columns) {
                if (!column.type) column.texts.push_back(row.cells[column.number].text());
            }
            for (Target& target : targets_) {
                const std::size_t first = target.column.number;
                if (target.has_only_bools)
                    target.has_only_bools = is_bool(row.cells[first].content());
                for (std::size_t i = first; i < first + target.width && target.column.words.empty();
                     ++i)
                    survey_number({row.start, i, row.cells[i]});
            }
        }
        for (Target& target : targets_) {
            if (target.has_only_bools && rows_ > 0) target.types = {DType::boolean};
        }
        if (mark_ == 0 && doubtful_)
            refuse(*doubtful_,
                   "could have a decimal mark or a thousands separator; give the decimal mark with "
                   "--decimal , or --decimal .");
        if (mark_ == 0) mark_ = '.';
    }

    /// The first number that only one mark reads shows the table's.
    void survey_number(const Place& place) {
        const std::string_view text = place.cell.content();
        if (text.empty() && empty_cells_++ == 0) first_empty_ = place;
        const auto has = [&](char mark) { return text.find(mark) != std::string_view::npos; };
        if (mark_ != 0 || !(has('.') || has(','))) return;
        const bool takes_dot = read_cell(text, '.').has_value();
        if (takes_dot != read_cell(text, ',').has_value()) mark_ = takes_dot ? '.' : ',';
        // Beside semicolons or decimal commas, a dot before three digits may well group them.
        const bool may_group =
            has(',') || layout_.dialect.separator == ';' || layout_.has_decimal_commas;
        if (takes_dot && may_group && !doubtful_) doubtful_ = place;
    }

    void convert(std::span<Chunk> chunks) {
        for (Target& target : targets_) {
            runtime::Axes shape(std::span(&rows_, 1));
            if (target.column.is_matrix) shape.push_back(static_cast<std::int64_t>(target.width));
            target.column.values = allocate_anywhere(target.types[0], shape);
        }
        try {
            parallel_for(std::ssize(chunks), [&](std::int64_t i) { convert(chunks[i]); });
        } catch (const Error&) {
            // Threads come upon faults in any order, and the first is the one to tell of.
            for (Chunk& chunk : chunks) convert(chunk);
            throw;
        }
        if (std::ranges::none_of(targets_, &Target::needs_next_type)) return;
        for (Target& target : targets_) {
            if (target.needs_next_type.exchange(false)) target.types.erase(target.types.begin());
        }
        convert(chunks);
    }

    void convert(Chunk& chunk) {
        std::int64_t number = chunk.first_row;
        for (Record row{chunk.begin}; layout_.next_row(text_.substr(0, chunk.end), row); ++number) {
            for (Target& target : targets_) {
                for (std::size_t i = 0; i < target.width && !target.needs_next_type; ++i) {
                    const std::size_t column = target.column.number + i;
                    store({row.start, column, row.cells[column]}, target, number * target.width + i,
                          chunk);
                }
            }
        }
        file_->forget(chunk.begin, chunk.end);
    }

    void store(const Place& place, Target& target, std::size_t index, Chunk& chunk) const {
        const runtime::Array& values = target.column.values;
        const Scalar exact =
            target.column.words.empty() ? number_at(place) : word_at(place, target, chunk);
        const bool is_last = target.types.size() == 1;
        const std::optional<Scalar> held =
            is_last && is_float(values.type) ? exact.to(values.type) : exactly(exact, values.type);
        if (held)
            return held->store(devices::host_pointer(values.origin) + index * size_of(values.type));
        if (is_last)
            refuse(place, fmt::format("is not a whole number that {} holds", name_of(values.type)));
        target.needs_next_type = true;
    }

    Scalar number_at(const Place& place) const {
        const std::string_view text = place.cell.content();
        if (text.empty()) return Scalar::of<double>(NAN);
        if (const std::optional<Scalar> number = read_cell(text, mark_)) return *number;
        if (!is_number(text)) refuse(place, "is not a number");
        if (layout_.options.decimal_mark != 0)
            refuse(place, fmt::format("is not a number with --decimal {}", mark_));
        refuse(place, "has another decimal mark than the rest of the table; write them all alike");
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

    std::string_view name_;
    const Input& file_;
    const CsvLayout& layout_;
    std::string_view text_ = chars_of(file_).substr(0, layout_.end);
    std::list<Target> targets_;
    std::vector<Chunk> chunks_;
    std::int64_t rows_ = 0;
    std::size_t empty_cells_ = 0;
    std::optional<Place> first_empty_;
    /// The decimal mark, once it is known, and until then a number that each reads in its own way.
    char mark_ = layout_.options.decimal_mark;
    std::optional<Place> doubtful_;
};

}  // namespace

void CsvTable::read(std::span<CsvColumn> columns) const {
    reading(name_, [&] { Reader(name_, file_, layout_).read(columns); });
}

}  // namespace fw::formats
