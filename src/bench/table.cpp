#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "bench/present.h"
#include "support/text.h"

namespace fw::bench {
namespace {

/// The first column, and then as many of the others at a time as fit a terminal.
std::string aligned(const std::vector<std::vector<std::string>>& rows) {
    constexpr std::size_t most_columns = 5;
    std::vector<std::size_t> widths(rows[0].size());
    for (const auto& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (std::size_t first = 1; first < widths.size(); first += most_columns) {
        for (const auto& row : rows) {
            std::string line;
            for (std::size_t i = first; i < std::min(first + most_columns, row.size()); ++i)
                line += fmt::format("  {:>{}}", row[i], widths[i]);
            if (!trimmed(line).empty())
                text += fmt::format("{:<{}}{}\n", row[0], widths[0],
                                    line.substr(0, line.find_last_not_of(' ') + 1));
        }
        text += '\n';
    }
    return text;
}

}  // namespace

std::string size_text(std::int64_t size) {
    const auto bits = static_cast<std::uint64_t>(size);
    return size > 8192 && std::has_single_bit(bits) ? fmt::format("2^{}", std::countr_zero(bits))
                                                    : with_commas(size);
}

std::vector<std::vector<std::string>> time_cells(const Study& study) {
    const std::vector<std::int64_t> sizes = study.sizes();
    std::vector<std::vector<std::string>> rows{{study.is_matmul() ? "side" : "elements"}};
    for (const std::int64_t size : sizes) rows[0].push_back(size_text(size));
    for (const Series& series : study.series) {
        std::vector<std::string>& row = rows.emplace_back(1 + sizes.size());
        row[0] = series.label();
        for (const Point& point : series.points)
            row[1 + (std::ranges::find(sizes, point.size) - sizes.begin())] =
                point.is_wrong()
                    ? "WRONG"
                    : fmt::format("{} ({:.0f}%)", seconds_text(point.seconds), 100 * point.spread);
    }
    return rows;
}

std::string as_text(const Results& results) {
    std::string text;
    for (const Hardware& device : results.devices)
        text += fmt::format("{:<11}{}{}\n", device.id, device.name,
                            device.is_software ? ", in software" : "");
    for (const Study& study : results.studies) {
        text += fmt::format("\n{}: the median time of a call (and its spread)\n\n{}", study.title,
                            aligned(time_cells(study)));
        for (const std::string& sentence : verdicts(study, results.devices))
            text += sentence + '\n';
    }
    return text;
}

}  // namespace fw::bench
