#include "formats/csv_layout.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "formats/csv_numbers.h"
#include "formats/csv_records.h"
#include "support/text.h"

namespace fw::formats {
namespace {

constexpr std::size_t sampled_rows = 200;
constexpr std::size_t sampled_cells = 20000;

struct SampleRow {
    std::vector<Cell> cells;
    std::size_t start;
    std::size_t end;
    std::size_t numbers = 0;
    std::size_t words = 0;
    /// Up to its last cell that is not empty.
    std::size_t filled = 0;
    std::size_t expected_names = 0;

    bool fits(std::size_t width) const { return filled <= width && cells.size() >= width; }
};

std::vector<SampleRow> sample_rows(std::string_view text, std::size_t start, char separator,
                                   const std::set<std::string>& expected) {
    std::vector<SampleRow> rows;
    std::size_t cells = 0;
    for (Records records(text, start, separator); rows.size() < sampled_rows &&
                                                  (cells < sampled_cells || rows.size() < 8) &&
                                                  records.next();) {
        SampleRow& row =
            rows.emplace_back(SampleRow{records.cells(), records.start(), records.end()});
        cells += row.cells.size();
        std::set<std::string> found;
        for (std::size_t i = 0; i < row.cells.size(); ++i) {
            const std::string_view content = row.cells[i].content();
            if (content.empty()) continue;
            row.filled = i + 1;
            if (is_number(content)) {
                ++row.numbers;
                continue;
            }
            ++row.words;
            if (const std::string key = name_key(row.cells[i].text()); expected.contains(key))
                found.insert(key);
        }
        row.expected_names = found.size();
    }
    return rows;
}

struct Guess {
    CsvLayout layout;
    /// The expected names found, the share of rows that fit, and the share of cells that are
    /// numbers.
    std::tuple<std::size_t, double, double> merit = {};
};

/// `first` is the header, or else the first row of data.
Guess guess_from(std::span<const SampleRow> rows, std::size_t first, bool has_header,
                 char separator) {
    const SampleRow& top = rows[first];
    Guess guess{{separator,
                 has_header ? top.filled : top.cells.size(),
                 {},
                 has_header ? top.end : top.start}};
    for (std::size_t i = 0; has_header && i < top.filled; ++i)
        guess.layout.names.emplace_back(trimmed(top.cells[i].text()));
    const std::span data = rows.subspan(first + (has_header ? 1 : 0));
    double fitting = 0;
    double numbers = 0;
    double cells = 0;
    for (const SampleRow& row : data) {
        fitting += row.fits(guess.layout.width) ? 1 : 0;
        numbers += static_cast<double>(row.numbers);
        cells += static_cast<double>(row.numbers + row.words);
    }
    const double fit = data.empty() ? 1 : fitting / static_cast<double>(data.size());
    // Any text is one column under a separator that it lacks.
    const bool is_whole_lines = guess.layout.width == 1 && numbers == 0 && top.expected_names == 0;
    guess.merit = {has_header && fit >= 0.5 ? top.expected_names : 0, is_whole_lines ? 0 : fit,
                   numbers / std::max(cells, 1.0)};
    return guess;
}

/// The data starts at the first row that has only numbers, or has any and the usual width.
Guess guess_by_shape(std::span<const SampleRow> rows, char separator) {
    std::map<std::size_t, std::size_t, std::greater<>> widths;
    for (const SampleRow& row : rows) widths[row.cells.size()] += row.numbers > 0 ? 2 : 1;
    const std::size_t width =
        std::ranges::max_element(widths, {}, [](const auto& entry) { return entry.second; })->first;
    const auto data = std::ranges::find_if(rows, [&](const SampleRow& row) {
        return row.numbers > 0 && (row.words == 0 || row.cells.size() == width);
    });
    if (data == rows.end()) return guess_from(rows, 0, true, separator);
    const std::size_t first = data - rows.begin();
    const bool has_header =
        first > 0 && rows[first - 1].filled >= data->filled && rows[first - 1].filled <= width;
    return guess_from(rows, has_header ? first - 1 : first, has_header, separator);
}

}  // namespace

std::string name_key(std::string_view name) {
    std::string key = lowered(trimmed(name));
    for (std::size_t at = key.find("\u00a0"); at != std::string::npos; at = key.find("\u00a0", at))
        key.replace(at, 2, " ");
    // NumPy's savetxt writes its header as a comment.
    key = trimmed(std::string_view(key).substr(key.starts_with("# ") ? 2 : 0));
    std::ranges::replace_if(key, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    return key;
}

CsvLayout find_layout(std::string_view text, char separator,
                      std::span<const std::string> expected) {
    std::size_t start = text.starts_with("\ufeff") ? 3 : 0;
    // Excel's own way to name it.
    if (const std::string_view hint = text.substr(start, 6);
        hint.size() == 6 && hint.starts_with("sep=") && count_line_ends(hint.substr(5)) == 1) {
        if (separator == 0) separator = hint[4];
        start += hint.size();
    }
    std::set<std::string> keys;
    for (const std::string& name : expected) keys.insert(name_key(name));

    std::optional<Guess> best;
    const auto consider = [&](Guess guess) {
        if (!best || guess.merit > best->merit) best = std::move(guess);
    };
    // In a tie, a comma is likelier to be a number's than the others are.
    for (const char candidate : separator != 0 ? std::string{separator} : std::string("\t;,| ")) {
        std::size_t first = start;
        if (text.substr(first).starts_with("# ") && candidate == ' ') first += 2;
        const std::vector<SampleRow> rows = sample_rows(text, first, candidate, keys);
        if (rows.empty()) continue;
        consider(guess_by_shape(rows, candidate));
        // Numbers above it would be data, so it could only be the header said again.
        for (std::size_t i = 0; i < rows.size() && (rows[i].words > 0 || rows[i].cells.size() == 1);
             ++i) {
            if (rows[i].expected_names == 0) continue;
            const Guess guess = guess_from(rows, i, true, candidate);
            consider(guess);
            if (std::get<0>(guess.merit) > 0 && i + 1 < rows.size() && rows[i + 1].numbers > 0 &&
                rows[i + 1].fits(guess.layout.width) && rows[i].numbers == 0)
                break;
        }
    }
    if (!best) return {.data_start = text.size()};
    // Lines such as 1,5 are two columns, unless a header shows that they are one.
    if (separator == 0 && best->layout.width == 1 && best->layout.names.empty() &&
        text.substr(best->layout.data_start, 1 << 16).find(',') != std::string_view::npos)
        return find_layout(text, ',', expected);
    return best->layout;
}

}  // namespace fw::formats
