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

/// A short row lacks its last cells, unless there is no telling which it lacks.
bool fits(const CsvLayout& layout, std::span<const Cell> cells) {
    if (cells.size() >= layout.width)
        return std::ranges::all_of(cells.subspan(layout.width), &Cell::is_empty);
    return !layout.names.empty() && layout.dialect.separator != ' ' && cells.size() > 1;
}

/// As `#3,4` could, unless the user has said which it is.
bool could_be_row(const CsvLayout& layout, const Record& comment) {
    const std::string_view first = comment.cells[0].raw;
    return !layout.options.has_comments && first != "#" && fits(layout, comment.cells) &&
           (first[1] != ' ' || std::ranges::any_of(comment.cells, is_number, &Cell::content));
}

/// Whether a blank record is a row of missing cells, and not just an empty line.
bool is_missing_row(const CsvLayout& layout, std::string_view text, const Record& blank) {
    const std::string_view line = text.substr(blank.start, blank.end - blank.start);
    return layout.width == 1 || blank.cells.size() > 1 ||
           (layout.dialect.separator == ' ' && line.find_first_not_of(' ') == layout.width - 1);
}

/// A word could be a name. A value is other text, such as `<0.1`, `2020-01-01` or `#DIV/0!`.
enum Kind : char { empty = ' ', number = '0', value = '?', word = 'a' };

Kind kind_of(std::string_view text) {
    if (text.empty() || is_number(text)) return text.empty() ? empty : number;
    if (text[0] == '#' && text.find(' ') == nowhere) return value;
    const std::string lead = lowered(text.substr(0, text.find_first_of("0123456789")));
    // Beyond ASCII, what comes before a digit may be a sign, as in €5.
    const auto is_letter = [&](unsigned char c) {
        return (c >= 'a' && c <= 'z') || (c > 127 && lead.size() == text.size());
    };
    return std::ranges::any_of(lead, is_letter) ? word : value;
}

struct Line : Record {
    /// Of each cell.
    std::string kinds = {};
    std::size_t wanted_names = 0;

    bool has(Kind kind) const { return kinds.find(kind) != nowhere; }
    bool has_data() const { return has(number) || has(value); }
    bool has_text() const { return has(word) || has(value); }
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
    bool numbers_columns() const { return !has_text() && counts_from(0, 0); }
};

/// The top of a table, as it reads with one separator.
class Reading : public CsvLayout {
public:
    Reading(std::string_view text, std::size_t start, char separator, const CsvOptions& given)
        : CsvLayout{given, {separator, given.has_comments.value_or(true)}}, text_(text) {
        for (const std::string& name : options.wanted_names)
            keys_.insert({name_key(name), name_key(in_windows_1252(name).value_or(name))});
        std::size_t cells = 0;
        for (Record record{start}; lines_.size() < sampled_rows && dialect.next(text, record);) {
            if (record.is_comment || std::ranges::all_of(record.cells, &Cell::is_empty)) continue;
            cells += lines_.emplace_back(line_of(record)).cells.size();
            if (cells >= sampled_cells && lines_.size() >= 8) break;
        }
        if (lines_.empty()) return;
        measure();
        begin = start;
        find_top();
        std::erase_if(lines_, [&](const Line& line) { return line.start < begin; });
        if (!lines_.empty() && !has_wanted_names) look_above(lines_[0]);
        for (const Line& row : lines_) weigh(row);
    }

    /// The two ways in which some line can be read.
    std::string doubt;
    bool splits_rows = false;
    bool has_header = false;
    bool has_wanted_names = false;
    bool has_numbers = false;
    /// Whether every row fits, and whether they also have nothing but numbers.
    bool is_even = true;
    bool is_numeric = true;
    std::size_t first_row() const { return lines_.empty() ? text_.size() : lines_[0].start; }

private:
    Line line_of(const Record& record) const {
        Line line{record};
        for (const Cell& cell : line.cells) {
            line.kinds.push_back(kind_of(cell.content()));
            // A wanted number is a column's place, unless it is too large for that, as a year is.
            std::size_t place = SIZE_MAX;
            if (line.kinds.back() == number) parse_number(cell.content(), place);
            if (place > std::max<std::size_t>(line.cells.size(), 999))
                line.wanted_names += keys_.count(name_key(cell.text()));
        }
        return line;
    }

    /// Finds the usual width of the rows, and what their columns hold.
    void measure() {
        const auto data = std::ranges::find_if(lines_, &Line::has_data);
        const std::span body(data == lines_.end() ? lines_.begin() : data, lines_.end());
        std::map<std::size_t, int, std::greater<>> votes;
        // The fewer words a line has, the less likely it is to be a title.
        for (const Line& line : body)
            votes[line.cells.size()] += !line.has_data() ? 1 : (line.has(word) ? 2 : 6);
        usual_ = std::ranges::max_element(votes, {}, [](auto& one) { return one.second; })->first;
        columns_.resize(usual_);
        for (const Line& line : body) {
            splits_rows |= line.cells.size() > 1 && line.has_data() && !line.has(word);
            if (line.cells.size() != usual_) continue;
            filled_ = std::max(filled_, line.filled());
            for (std::size_t i = 0; i < usual_ && line.has_data(); ++i)
                columns_[i] += line.kinds[i];
        }
        width = std::clamp(options.least_width, filled_, usual_);
        // R's write.table quotes its row labels, and gives them no cell in the header.
        const auto header =
            std::ranges::adjacent_find(lines_, [](const Line& above, const Line& row) {
                return !above.has(number) && row.has(number) &&
                       above.cells.size() + 1 == row.cells.size() && above.cells[0].is_quoted() &&
                       row.cells[0].is_quoted() &&
                       !std::ranges::all_of(row.cells, &Cell::is_quoted);
            });
        if (header == lines_.end()) return;
        header->cells.insert(header->cells.begin(), Cell());
        header->kinds.insert(0, 1, empty);
    }

    bool holds_numbers(std::size_t i) const {
        const auto numbers = std::ranges::count(columns_[i], number);
        return numbers > 0 && numbers >= std::ranges::count(columns_[i], word);
    }
    bool spans(const Line& line) const {
        return line.filled() >= filled_ && line.filled() <= usual_;
    }
    bool has_word_over_numbers(const Line& line) const {
        for (std::size_t i = 0; i < std::min(usual_, line.kinds.size()); ++i) {
            if (line.kinds[i] == word && holds_numbers(i)) return true;
        }
        return false;
    }
    bool is_row(const Line& line) const {
        return line.cells.size() >= filled_ && line.filled() <= usual_ && line.has_data() &&
               !has_word_over_numbers(line);
    }
    bool is_header(const Line& line) const {
        return spans(line) && !line.has(number) && has_word_over_numbers(line);
    }
    /// Even with no header below it.
    bool is_title(const Line& line) const {
        if (line.kinds[line.kinds.find_first_not_of(empty)] != word || spans(line)) return false;
        if (line.has(number)) return line.cells.size() != usual_ && holds_numbers(0);
        return line.cells.size() != usual_ || has_word_over_numbers(line);
    }

    /// The first line with the most wanted names, or else the last one of words above the rows.
    const Line* find_header(std::span<const Line> lines) const {
        const Line* header = nullptr;
        for (const Line& line :
             std::span(lines.begin(),
                       std::ranges::find_if(lines, [&](auto& one) { return is_row(one); }))) {
            // One of another width is a header still, and the rows will be found wanting.
            if (is_header(line) || (!header && line.wanted_names > 0)) header = &line;
        }
        const auto names_in = [&](const Line& line) {
            return spans(line) && !(header && spans(*header) && line.has(number))
                       ? line.wanted_names
                       : 0;
        };
        const Line& named = *std::ranges::max_element(lines, {}, names_in);
        return names_in(named) > 0 ? &named : header;
    }

    /// Passes the titles, and the header if there is one.
    void find_top() {
        const std::span<const Line> lines(lines_.data(), options.skipped_lines ? 1 : lines_.size());
        const Line* header = options.has_header == false ? nullptr : find_header(lines);
        const Line* first = lines.data();
        for (; header ? first != header : first != &lines.back() && is_title(*first); ++first) {
            begin = first->end;
            if (header && spans(*first) &&
                (is_row(*first) || (is_header(*first) && header->wanted_names == 0)))
                set_doubt(*first,
                          "a title (--skip {row}) or the top of the table (--skip {above})");
        }
        top = first->start;
        const bool has_index = first->kinds[0] == empty && first->numbers_columns() &&
                               first != &lines_.back() && first[1].cells[0].content() == "0";
        has_header = header != nullptr || options.has_header.value_or(has_index);
        if (has_header) take_header(*first);
        splits_rows = width > 1 ? splits_rows || usual_ > 1 : usual_ > 1 && filled_ == 1;
    }

    void take_header(const Line& line) {
        has_wanted_names = line.wanted_names > 0;
        width = std::max(line.filled(), std::min(line.cells.size(), filled_));
        has_labels = line.kinds[0] == empty && width > 1;
        top = line.start;
        begin = line.end;
        names.clear();
        for (std::size_t i = 0; i < width && !line.numbers_columns(); ++i)
            names.emplace_back(trimmed(line.cells[i].text()));
    }

    /// Looks at the first row, and at the blank lines and comments above it, for another reading.
    void look_above(const Line& first) {
        std::optional<Line> comment;
        std::optional<Record> gap;
        for (Record record{begin}; dialect.next(text_.substr(0, first.start), record);) {
            if (record.is_comment && (!comment || comment->wanted_names == 0))
                comment = names_in(record);
            if (record.is_blank() && is_missing_row(*this, text_, record)) gap = record;
        }
        if (gap && !options.skipped_lines && options.has_header != true &&
            (!has_header || width == 1))
            set_doubt(*gap,
                      has_header
                          ? "a gap below a title (--skip {row}) or a missing cell (--header yes)"
                          : "a gap (--skip {row}) or a row of missing cells (--skip {above})");
        if (options.has_header) return;
        const bool has_years =
            std::ranges::count(first.kinds, number) > 1 && first.counts_from(1900, 2100);
        if (!has_header && fits(*this, first.cells) &&
            (!is_row(first) || first.numbers_columns() || has_years))
            set_doubt(first,
                      "a header (--header yes), data (--header no) or a title (--skip {row})");
        if (comment && (comment->wanted_names > 0 || (!has_header && is_header(*comment))))
            take_header(*comment);
        // Without such names it may be any comment, and so settles nothing.
        has_header |= has_wanted_names;
        if (has_wanted_names) doubt.clear();
    }

    /// NumPy's savetxt writes its header as a comment.
    std::optional<Line> names_in(const Record& comment) const {
        Record record{text_.find('#', comment.start) + 1};
        Dialect{dialect.separator, false}.next(text_.substr(0, comment.end), record);
        record.start = comment.start;
        const Line line = line_of(record);
        return spans(line) ? std::optional(line) : std::nullopt;
    }

    void weigh(const Line& row) {
        has_numbers |= row.has(number);
        is_even &= fits(*this, row.cells);
        is_numeric &= is_even && !row.has_text();
        for (const Cell& cell : row.cells) {
            const std::string_view text = cell.content();
            has_decimal_commas |=
                !text.ends_with(',') && !read_cell(text, '.') && read_cell(text, ',');
        }
    }

    /// The readings may use the line's number, {row}, and the count of lines {above} it.
    void set_doubt(const Record& line, std::string_view readings) {
        const std::size_t row = row_at(text_, line.start);
        doubt =
            fmt::format("row {}, '{:.40}', could be ", row,
                        trimmed(text_.substr(line.start, line.end - line.start))) +
            fmt::format(fmt::runtime(readings), fmt::arg("row", row), fmt::arg("above", row - 1));
    }

    std::string_view text_;
    std::set<std::string> keys_;
    /// Without comments and empty ones, and in the end only the rows.
    std::vector<Line> lines_;
    /// The cells of a usual row, and the most of them that are not just trailing separators.
    std::size_t usual_ = 0;
    std::size_t filled_ = 0;
    /// The kinds of the cells in each.
    std::vector<std::string> columns_;
};

/// Whether `other`, which comes later in the order of separators, might be the one that is meant.
bool is_rival(const Reading& other, const Reading& first) {
    const char separator = other.dialect.separator;
    if (!other.is_even) return false;
    if (separator != ' ' && separator != '\n') return !first.is_even || other.top < first.top;
    if (first.has_header) return false;
    if (separator == ' ')
        return (other.is_numeric && !first.is_numeric) ||
               (first.dialect.separator == ',' && other.has_decimal_commas);
    const std::size_t wanted = first.options.least_width;
    return other.is_numeric && other.first_row() <= first.first_row() &&
           (wanted == 1 || (wanted == 0 && other.has_header));
}

std::string describe(const Reading& reading) {
    const std::map<char, std::string> names{{'\t', "tab"}, {' ', "space"}, {'\n', "none"}};
    const char separator = reading.dialect.separator;
    return fmt::format(
        "{} (--separator {})", count_of(reading.width, "column"),
        names.contains(separator) ? names.at(separator) : fmt::format("'{}'", separator));
}

CsvLayout choose(std::vector<Reading> readings) {
    const auto prefer = [&](auto is_better) {
        if (std::ranges::any_of(readings, is_better))
            std::erase_if(readings, std::not_fn(is_better));
    };
    prefer(&Reading::has_wanted_names);
    prefer(&Reading::has_numbers);
    if (readings[0].options.decimal_mark == ',')
        prefer([](const Reading& one) { return one.is_numeric && one.dialect.separator != ','; });
    const Reading& first = readings[0];
    for (const Reading& other : std::span(readings).subspan(1)) {
        if (is_rival(other, first))
            fail(ErrorKind::file, "it could be read as {} or as {}", describe(first),
                 describe(other));
    }
    if (first.width == 0) fail(ErrorKind::file, "it is empty, or has only comments");
    if (!first.doubt.empty()) fail(ErrorKind::file, "{}", first.doubt);
    return first;
}

/// Before any blank rows and comments at the end.
std::size_t end_of_rows(std::string_view text, const CsvLayout& layout) {
    for (std::size_t end = text.size(); end > layout.begin;) {
        Record last{end < 2 ? 0 : text.find_last_of("\r\n", end - 2) + 1};
        layout.dialect.next(text.substr(0, end), last);
        if (last.is_comment ? could_be_row(layout, last) : !last.is_blank()) return end;
        end = last.start;
    }
    return layout.begin;
}

}  // namespace

bool CsvLayout::next_row(std::string_view text, Record& record) const {
    const auto row = [&] { return row_at(text, record.start); };
    while (dialect.next(text, record)) {
        if (record.is_comment && could_be_row(*this, record))
            fail(ErrorKind::file,
                 "row {} could be a comment (--comments yes) or data (--comments no)", row());
        if (record.is_comment || (record.is_blank() && !is_missing_row(*this, text, record)))
            continue;
        if (record.is_unclosed) fail(ErrorKind::file, "a quote in row {} is never closed", row());
        if (record.cells.size() != width && !record.is_blank() && !fits(*this, record.cells))
            fail(ErrorKind::file,
                 "row {} has {}, but the table has {}; write NaN for a missing cell, quote one "
                 "that holds '{}', name another --separator, or --skip any titles",
                 row(), count_of(record.cells.size(), "cell"), count_of(width, "column"),
                 dialect.separator);
        record.cells.resize(width);
        return true;
    }
    return false;
}

std::string name_key(std::string_view name) {
    std::string key = lowered(in_ascii(name));
    std::ranges::replace_if(key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    return key;
}

CsvLayout find_layout(std::string_view text, const CsvOptions& options) {
    // DOS ends a file with Ctrl-Z.
    if (text.ends_with('\x1a')) text.remove_suffix(1);
    std::size_t start = text.starts_with("\ufeff") ? 3 : 0;
    std::string separators = options.separator != 0 ? std::string{options.separator} : "\t;|, \n";
    // Excel's own way to name it.
    const std::string_view hint = text.substr(start, 6);
    const bool has_hint =
        hint.size() == 6 && hint.starts_with("sep=") && (hint[5] == '\n' || hint[5] == '\r');
    if (has_hint && options.separator == 0) separators = hint[4];
    std::size_t lines = std::max<std::size_t>(options.skipped_lines.value_or(0), has_hint ? 1 : 0);
    while (lines-- > 0 && start < text.size()) start = next_line(text, start);

    std::vector<Reading> readings;
    for (const char separator : separators) {
        if (!readings.empty() && !readings.back().splits_rows) readings.pop_back();
        readings.emplace_back(text, start, separator, options);
    }
    CsvLayout layout = choose(std::move(readings));
    layout.end = end_of_rows(text, layout);
    return layout;
}

}  // namespace fw::formats
