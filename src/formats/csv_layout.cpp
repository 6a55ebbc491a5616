#include "formats/csv_layout.h"

#include <functional>
#include <map>
#include <set>
#include <span>

#include "formats/csv_numbers.h"
#include "formats/encoding.h"
#include "support/fail.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::formats {
namespace {

constexpr std::size_t sampled_rows = 200;
constexpr std::size_t sampled_cells = 20000;
constexpr auto nowhere = std::string_view::npos;

/// A word could be a name. A value is other text, such as `<0.1`, `2020-01-01` or `#DIV/0!`.
enum Kind : char { empty = ' ', number = '0', value = '?', word = 'a' };

Kind kind_of(const Cell& cell) {
    const std::string_view text = cell.content();
    if (text.empty() || is_number(text)) return text.empty() ? empty : number;
    const std::string lead = lowered(text.substr(0, text.find_first_of("0123456789")));
    // Beyond ASCII, what comes before a digit may be a sign, as in €5.
    const auto is_letter = [&](unsigned char c) {
        return (c >= 'a' && c <= 'z') || (c > 127 && lead.size() == text.size());
    };
    return std::ranges::any_of(lead, is_letter) && (text[0] != '#' || text.find(' ') != nowhere)
               ? word
               : value;
}

struct Line : Record {
    /// Of each cell.
    std::string kinds = {};
    std::size_t wanted_names = 0;

    bool has(Kind kind) const { return kinds.find(kind) != nowhere; }
    bool has_data() const { return has(number) || has(value); }
    /// Up to its last cell that is not empty.
    std::size_t filled() const { return kinds.find_last_not_of(empty) + 1; }

    /// Whether it ends in numbers that count up from one in that range.
    bool counts_from(int least, int most) const {
        std::size_t i = kinds.find(number);
        int next = -1;
        if (i != nowhere) parse_number(cells[i].content(), next);
        if (next < least || next > most) return false;
        while (i < filled() && cells[i].content() == std::to_string(next++)) ++i;
        return i == filled();
    }
    /// As pandas writes for columns that have no names.
    bool numbers_columns() const { return !has(word) && !has(value) && counts_from(0, 0); }
};

/// The top of a table, as it reads with one separator.
class Reading {
public:
    Reading(std::string_view text, std::size_t start, char separator, const CsvOptions& options,
            const CsvWants& wants)
        : layout{.dialect = {separator, options.has_comments.value_or(true)}}, text_(text) {
        for (const std::string& name : wants.names)
            keys_.insert({name_key(name), name_key(in_windows_1252(name).value_or(name))});
        layout.top = layout.begin = start;
        std::size_t cells = 0;
        for (Record record{start}; lines_.size() < sampled_rows &&
                                   (cells < sampled_cells || lines_.size() < 8) &&
                                   layout.dialect.next(text, record);) {
            if (record.is_comment || std::ranges::all_of(record.cells, &Cell::is_empty)) continue;
            cells += lines_.emplace_back(line_of(record)).cells.size();
        }
        if (lines_.empty()) return;
        measure();
        layout.width = std::clamp(wants.columns, filled_, width_);
        if (options.has_header == false || !find_header(options)) pass_titles(options);
        const auto rows = std::ranges::lower_bound(lines_, layout.begin, {}, &Line::start);
        first_row = rows != lines_.end() ? rows->start : text.size();
        if (rows != lines_.end() && !has_wanted_names) weigh_first_row(*rows, options);
        for (const Line& row : std::span(rows, lines_.end())) {
            has_numbers |= row.has(number);
            is_even &= layout.fits(row);
            is_numeric &= is_even && !row.has(word) && !row.has(value);
            for (std::size_t i = 0; i < row.cells.size(); ++i) {
                const std::string_view cell = row.cells[i].content();
                layout.has_decimal_commas |=
                    row.kinds[i] == number && !cell.ends_with(',') && !read_cell(cell, '.');
            }
        }
    }

    char separator() const { return layout.dialect.separator; }
    bool splits_rows() const {
        return layout.width > 1 ? width_ > 1 || has_wide_data_ : width_ > 1 && filled_ == 1;
    }

    CsvLayout layout;
    /// Where a line starts that can be read in two ways, and those ways. They may use its number,
    /// {row}, and the count of lines {above} it.
    std::optional<std::pair<std::size_t, std::string_view>> doubt;
    std::size_t first_row = 0;
    bool has_header = false;
    bool has_wanted_names = false;
    bool has_numbers = false;
    /// Whether every row fits, and whether they also have nothing but numbers.
    bool is_even = true;
    bool is_numeric = true;

private:
    Line line_of(const Record& record) const {
        Line line{record};
        for (const Cell& cell : line.cells) {
            line.kinds.push_back(kind_of(cell));
            // A wanted number is a column's place, unless it is too large for that, as a year is.
            std::size_t place = SIZE_MAX;
            if (line.kinds.back() == number) parse_number(cell.content(), place);
            if (place > std::max<std::size_t>(line.cells.size(), 999))
                line.wanted_names += keys_.count(name_key(cell.text()));
        }
        return line;
    }

    /// Finds the usual width of the rows, and the columns that hold numbers.
    void measure() {
        const auto data = std::ranges::find_if(lines_, &Line::has_data);
        const std::span body(data == lines_.end() ? lines_.begin() : data, lines_.end());
        std::map<std::size_t, int, std::greater<>> widths;
        for (const Line& line : body) {
            // The fewer words a line has, the less likely it is to be a title.
            widths[line.cells.size()] += !line.has_data() ? 1 : (line.has(word) ? 2 : 6);
            has_wide_data_ |= line.has_data() && !line.has(word) && line.cells.size() > 1;
        }
        width_ = std::ranges::max_element(widths, {}, [](auto& one) { return one.second; })->first;
        numbers_.resize(width_);
        words_.resize(width_);
        for (const Line& line : body) {
            if (line.cells.size() == width_) filled_ = std::max(filled_, line.filled());
            for (std::size_t i = 0; line.has_data() && line.cells.size() == width_ && i < width_;
                 ++i) {
                numbers_[i] += line.kinds[i] == number ? 1 : 0;
                words_[i] += line.kinds[i] == word ? 1 : 0;
            }
        }
        // R's write.table quotes its row labels, and gives them no cell in the header.
        for (std::size_t i = 1; i < lines_.size(); ++i) {
            Line& above = lines_[i - 1];
            const std::vector<Cell>& row = lines_[i].cells;
            if (above.has(number) || above.cells.size() + 1 != row.size() || !row[0].is_quoted() ||
                !above.cells[0].is_quoted() || !lines_[i].has(number) ||
                std::ranges::all_of(row, &Cell::is_quoted))
                continue;
            above.cells.insert(above.cells.begin(), Cell());
            above.kinds.insert(0, 1, empty);
            break;
        }
    }

    bool holds_numbers(std::size_t i) const { return numbers_[i] >= std::max(words_[i], 1); }
    bool spans(const Line& line) const {
        return line.filled() >= filled_ && line.filled() <= width_;
    }
    bool has_word_over_numbers(const Line& line) const {
        for (std::size_t i = 0; i < std::min(width_, line.kinds.size()); ++i) {
            if (line.kinds[i] == word && holds_numbers(i)) return true;
        }
        return false;
    }
    bool is_row(const Line& line) const {
        return line.cells.size() >= filled_ && line.filled() <= width_ && line.has_data() &&
               !has_word_over_numbers(line);
    }
    bool is_header(const Line& line) const {
        return spans(line) && !line.has(number) && has_word_over_numbers(line);
    }
    /// Even with no header below it.
    bool is_title(const Line& line) const {
        if (line.kinds[line.kinds.find_first_not_of(empty)] != word || spans(line)) return false;
        if (line.has(number)) return line.cells.size() != width_ && holds_numbers(0);
        return line.cells.size() != width_ || has_word_over_numbers(line);
    }

    void set_doubt(const Record& line, std::string_view readings) {
        doubt = {line.start, readings};
    }

    void take_header(const Line& line) {
        has_header = true;
        has_wanted_names = line.wanted_names > 0;
        layout.width = std::max(line.filled(), std::min(line.cells.size(), filled_));
        layout.has_labels = line.kinds[0] == empty && layout.width > 1;
        layout.top = line.start;
        layout.begin = line.end;
        layout.names.clear();
        for (std::size_t i = 0; i < layout.width && !line.numbers_columns(); ++i)
            layout.names.emplace_back(trimmed(line.cells[i].text()));
    }

    bool find_header(const CsvOptions& options) {
        const std::span all(lines_.data(), options.skipped_lines ? 1 : lines_.size());
        const auto rows = std::ranges::find_if(all, [&](auto& line) { return is_row(line); });
        const auto header_from = [&](auto first) {
            return std::find_if(first, rows, [&](const Line& line) { return is_header(line); });
        };
        auto header = header_from(all.begin());
        const auto wanted_in = [&](const Line& line) {
            const bool is_below = header != rows && line.start > header->start;
            return spans(line) && !(is_below && line.has(number)) ? line.wanted_names : 0;
        };
        if (const auto named = std::ranges::max_element(all, {}, wanted_in);
            wanted_in(*named) > 0) {
            header = named;
        } else if (header == rows) {
            // One of another width is a header still, and the rows will be found wanting.
            header = std::find_if(all.begin(), rows, [](auto& line) { return line.wanted_names; });
            if (header == rows) return false;
        } else {
            for (; header_from(header + 1) != rows; header = header_from(header + 1))
                set_doubt(*header, "a title (--skip {row}) or the header (--skip {above})");
        }
        for (const Line& line : std::span(all.begin(), header)) {
            if (is_row(line) && spans(line))
                set_doubt(line, "a title (--skip {row}) or data (--skip {above} --header no)");
        }
        take_header(*header);
        return true;
    }

    void pass_titles(const CsvOptions& options) {
        auto first = lines_.begin();
        for (; !options.skipped_lines && first + 1 != lines_.end() && is_title(*first); ++first)
            layout.begin = first->end;
        layout.top = first->start;
        const bool has_index = first->kinds[0] == empty && first->numbers_columns() &&
                               first + 1 != lines_.end() && first[1].cells[0].content() == "0";
        if (options.has_header.value_or(has_index)) take_header(*first);
    }

    /// Looks at it, and at the blank lines and comments above it, for another reading.
    void weigh_first_row(const Line& first, const CsvOptions& options) {
        const bool is_settled = options.skipped_lines || options.has_header == true;
        std::optional<Line> names;
        for (Record record{layout.begin};
             layout.dialect.next(text_.substr(0, first.start), record);) {
            if (record.is_comment && (!names || names->wanted_names == 0)) names = names_in(record);
            if (is_settled || !record.is_blank() || !layout.is_missing_row(text_, record)) continue;
            if (!has_header)
                set_doubt(record,
                          "a gap (--skip {row}) or a row of missing cells (--skip {above})");
            if (has_header && layout.width == 1)
                set_doubt(record,
                          "a gap below a title (--skip {row}) or a missing cell below a header "
                          "(--header yes)");
        }
        if (options.has_header) return;
        const bool has_years =
            std::ranges::count(first.kinds, number) > 1 && first.counts_from(1900, 2100);
        if (!has_header && layout.fits(first) &&
            (!is_row(first) || first.numbers_columns() || has_years))
            set_doubt(first,
                      "a header (--header yes), data (--header no) or a title (--skip {row})");
        if (!names || (names->wanted_names == 0 && (has_header || !is_header(*names)))) return;
        if (names->wanted_names > 0) doubt.reset();
        take_header(*names);
        // Otherwise it may be any comment, and so is no sign of the separator.
        has_header = has_wanted_names;
    }

    /// NumPy's savetxt writes its header as a comment.
    std::optional<Line> names_in(const Record& comment) const {
        Record record{text_.find('#', comment.start) + 1};
        Dialect{separator(), false}.next(text_.substr(0, comment.end), record);
        record.start = comment.start;
        const Line line = line_of(record);
        return spans(line) ? std::optional(line) : std::nullopt;
    }

    std::string_view text_;
    std::set<std::string> keys_;
    /// Without comments and empty ones.
    std::vector<Line> lines_;
    /// The cells of a usual row, and the most of them that are not just trailing separators.
    std::size_t width_ = 0;
    std::size_t filled_ = 0;
    bool has_wide_data_ = false;
    /// How many each column has.
    std::vector<int> numbers_;
    std::vector<int> words_;
};

/// Whether `other`, which comes later in the order of separators, might be the one that is meant.
bool is_rival(const Reading& other, const Reading& first, const CsvWants& wants) {
    if (!other.is_even) return false;
    if (other.separator() != ' ' && other.separator() != '\n')
        return !first.is_even || other.layout.top < first.layout.top;
    if (first.has_header) return false;
    if (other.separator() == ' ')
        return (other.is_numeric && !first.is_numeric) ||
               (first.separator() == ',' && other.layout.has_decimal_commas);
    return other.is_numeric && other.first_row <= first.first_row &&
           (wants.columns == 1 || (wants.columns == 0 && other.has_header));
}

Reading choose(std::vector<Reading> readings, const CsvOptions& options, const CsvWants& wants) {
    const auto prefer = [&](auto is_better) {
        if (std::ranges::any_of(readings, is_better))
            std::erase_if(readings, std::not_fn(is_better));
    };
    prefer(&Reading::has_wanted_names);
    prefer(&Reading::has_numbers);
    if (options.decimal_mark == ',')
        prefer([](const Reading& one) { return one.is_numeric && one.separator() != ','; });
    const auto describe = [](const Reading& one) {
        const std::map<char, std::string> names{{'\t', "tab"}, {' ', "space"}, {'\n', "none"}};
        const char separator = one.separator();
        return fmt::format(
            "{} (--separator {})", count_of(one.layout.width, "column"),
            names.contains(separator) ? names.at(separator) : fmt::format("'{}'", separator));
    };
    for (const Reading& other : std::span(readings).subspan(1)) {
        if (is_rival(other, readings[0], wants))
            fail(ErrorKind::file, "it could be read as {} or as {}", describe(readings[0]),
                 describe(other));
    }
    return readings[0];
}

/// Before any blank rows and comments at the end.
std::size_t end_of_rows(std::string_view text, const CsvLayout& layout) {
    for (std::size_t end = text.size(); end > layout.begin;) {
        Record last{end < 2 ? 0 : text.find_last_of("\r\n", end - 2) + 1};
        layout.dialect.next(text.substr(0, end), last);
        if (last.is_comment ? layout.could_be_row(last) : !last.is_blank()) return end;
        end = last.start;
    }
    return layout.begin;
}

}  // namespace

bool CsvLayout::fits(const Record& record) const {
    const std::span cells(record.cells);
    return cells.size() >= width ? std::ranges::all_of(cells.subspan(width), &Cell::is_empty)
                                 : !names.empty() && dialect.separator != ' ' && cells.size() > 1;
}

bool CsvLayout::could_be_row(const Record& comment) const {
    const auto has_number = [](const Cell& cell) { return is_number(cell.content()); };
    const std::string_view first = comment.cells[0].raw;
    return first != "#" && fits(comment) &&
           (first[1] != ' ' || std::ranges::any_of(comment.cells, has_number));
}

bool CsvLayout::is_missing_row(std::string_view text, const Record& blank) const {
    const std::string_view line = text.substr(blank.start, blank.end - blank.start);
    return width == 1 || blank.cells.size() > 1 ||
           (dialect.separator == ' ' && line.find_first_not_of(' ') == width - 1);
}

std::string name_key(std::string_view name) {
    std::string key = lowered(in_ascii(name));
    std::ranges::replace_if(key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    return key;
}

CsvLayout find_layout(std::string_view text, const CsvOptions& options, const CsvWants& wants) {
    // DOS ends a file with Ctrl-Z.
    if (text.ends_with('\x1a')) text.remove_suffix(1);
    std::size_t start = text.starts_with("\ufeff") ? 3 : 0;
    std::string separators = options.separator != 0 ? std::string{options.separator} : "\t;|, \n";
    // Excel's own way to name it.
    const std::string_view hint = text.substr(start, 6);
    const bool has_hint =
        hint.size() == 6 && hint.starts_with("sep=") && row_at(hint.substr(5), 1) > 1;
    if (has_hint && options.separator == 0) separators = hint[4];
    std::size_t lines = std::max<std::size_t>(options.skipped_lines.value_or(0), has_hint ? 1 : 0);
    while (lines-- > 0 && start < text.size()) start = next_line(text, start);

    std::vector<Reading> readings;
    for (const char separator : separators) {
        Reading reading(text, start, separator, options, wants);
        if (reading.splits_rows() || separator == separators.back())
            readings.push_back(std::move(reading));
    }
    Reading chosen = choose(std::move(readings), options, wants);
    if (chosen.layout.width == 0) fail(ErrorKind::file, "it is empty, or has only comments");
    if (chosen.doubt) {
        const auto [at, ways] = *chosen.doubt;
        const std::size_t row = row_at(text, at);
        fail(ErrorKind::file, "row {}, '{}', could be {}", row,
             excerpt(trimmed(text.substr(at, next_line(text, at) - at))),
             fmt::format(fmt::runtime(ways), fmt::arg("row", row), fmt::arg("above", row - 1)));
    }
    chosen.layout.end = end_of_rows(text, chosen.layout);
    return chosen.layout;
}

}  // namespace fw::formats
