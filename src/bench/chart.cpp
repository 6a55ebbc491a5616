#include "bench/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/present.h"
#include "support/text.h"

namespace fw::bench {
namespace {

constexpr double chart_width = 760;
constexpr double plot_left = 70;
constexpr double plot_right = chart_width - 30;
constexpr double plot_top = 40;
constexpr double plot_bottom = 340;
constexpr double row_height = 20;
constexpr double letter_width = 6.8;
constexpr int colours = 7;
constexpr std::array dash_patterns{"none", "7 4",  "2 3", "10 3 2 3",
                                   "1 6",  "14 6", "4 8", "6 2 2 2 2 2"};

constexpr const char* chart_style = R"(<style>
svg{--paper:#fff;--ink:#1c2128;--grid:#d8dee4;--c0:#57606a;--c1:#1a7f37;--c2:#cf222e;--c3:#0969da;--c4:#9a6700;--c5:#8250df;--c6:#bf3989;font:12px system-ui,sans-serif}
@media(prefers-color-scheme:dark){svg{--paper:#0d1117;--ink:#e6edf3;--grid:#30363d;--c0:#adbac7;--c1:#3fb950;--c2:#ff7b72;--c3:#58a6ff;--c4:#e3b341;--c5:#bc8cff;--c6:#f778ba}}
svg text{fill:var(--ink)}.paper{fill:var(--paper)}.grid{stroke:var(--grid)}.rule{stroke:var(--ink)}.heading{font-size:14px;font-weight:600}
.line{fill:none;stroke:currentColor;stroke-width:2}.dot{fill:currentColor}
.mark circle{fill:transparent}.tip{visibility:hidden;pointer-events:none}.mark:hover .tip{visibility:visible}.tip rect{fill:var(--paper);stroke:var(--ink)}
</style>)";

std::string text_at(double x, double y, std::string_view text, std::string_view anchor = "start") {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                       escaped(text));
}

std::string stroke(std::string_view kind, double x, double y, double to_x, double to_y) {
    return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", kind, x, y, to_x,
                       to_y);
}

std::string circle(std::string_view kind, double x, double y, double radius) {
    return fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"/>)", kind, x, y,
                       radius);
}

std::string in_colour(int colour, const std::string& shapes) {
    return fmt::format("<g style=\"color:var(--c{})\">{}</g>\n", colour % colours, shapes);
}

std::string dashed(int dashes, const std::string& shapes) {
    return fmt::format(R"(<g stroke-dasharray="{}">{}</g>)",
                       dash_patterns.at(dashes % dash_patterns.size()), shapes);
}

std::string framed(const std::string& title, double height, const std::string& body) {
    return fmt::format(
               R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" role="img" aria-label="{2}">{3}<rect class="paper" width="{0}" height="{1}"/><text class="heading" x="10" y="20">{2}</text>{4}</svg>)",
               chart_width, height, escaped(title), chart_style, body) +
           '\n';
}

std::string tooltip(double x, double y, const std::string& tip) {
    const double width = letter_width * static_cast<double>(tip.size()) + 12;
    const double left = std::max(std::min(x - width / 2, chart_width - width - 1), 1.0);
    return fmt::format(
        R"(<g class="mark">{}<g class="tip"><rect x="{:.1f}" y="{:.1f}" width="{:.0f}" height="22" rx="4"/>{}</g></g>)",
        circle("target", x, y, 7), left, y - 34, width,
        text_at(left + width / 2, y - 19, tip, "middle"));
}

struct LogAxis {
    double low;
    double high;
    double from;
    double to;

    double operator()(double value) const {
        return low == high ? (from + to) / 2
                           : from + (to - from) * std::log(value / low) / std::log(high / low);
    }
};

/// Powers of 10 around them, with 2 and 5 between if there are few.
std::vector<double> round_levels(double least, double most) {
    std::vector<double> levels;
    const int last = static_cast<int>(std::floor(std::log10(most))) + 1;
    for (int power = static_cast<int>(std::floor(std::log10(least))); power <= last; ++power) {
        for (const double digit : {1, 2, 5}) {
            const double level = digit * std::pow(10, power);
            if (digit > 1 && most > 300 * least) continue;
            if (level <= least) levels.clear();
            levels.push_back(level);
            if (level > most) return levels;
        }
    }
    return levels;
}

}  // namespace

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : text) {
        const bool is_special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
        safe +=
            is_special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
    }
    return safe;
}

std::string LineChart::svg() const {
    std::set<double> xs;
    std::set<double> ys;
    for (const Line& line : lines) {
        for (const Mark& mark : line.marks) {
            xs.insert(mark.x);
            ys.insert(std::clamp(mark.y, 1e-30, 1e30));
        }
    }
    if (xs.empty()) return "";
    if (rule) ys.insert(*rule);
    const std::vector<double> levels = round_levels(*ys.begin(), *ys.rbegin());
    const LogAxis across{*xs.begin(), *xs.rbegin(), plot_left, plot_right};
    const LogAxis up{levels.front(), levels.back(), plot_bottom, plot_top};

    std::string body = text_at((plot_left + plot_right) / 2, plot_bottom + 36, x_title, "middle");
    for (const double level : levels)
        body += stroke("grid", plot_left, up(level), plot_right, up(level)) +
                text_at(plot_left - 8, up(level) + 4, y_text(level), "end");
    double free_from = 0;
    for (const double x : xs) {
        if (across(x) < free_from) continue;
        free_from = across(x) + 44;
        body += stroke("grid", across(x), plot_top, across(x), plot_bottom) +
                text_at(across(x), plot_bottom + 18, size_text(std::llround(x)), "middle");
    }
    if (rule) body += stroke("rule", plot_left, up(*rule), plot_right, up(*rule));

    constexpr int legend_columns = 3;
    const auto legend_y = [](int number) {
        return plot_bottom + 58 + row_height * std::floor(number / double{legend_columns});
    };
    std::string tips;
    int number = 0;
    for (const Line& line : lines) {
        if (line.marks.empty()) continue;
        std::string path;
        std::string dots;
        std::string label = line.label;
        for (const Mark& mark : line.marks) {
            const double x = across(mark.x);
            const double y = up(mark.y);
            path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x, y);
            dots += circle("dot", x, y, 2.5);
            tips += tooltip(x, y, mark.tip);
            if (!mark.is_crossover) continue;
            dots += circle("line crossover", x, y, 7);
            label += ", from " + size_text(std::llround(mark.x));
        }
        const double key_x = 10 + (number % legend_columns) * (chart_width - 10) / legend_columns;
        const double key_y = legend_y(number++);
        body += in_colour(line.colour,
                          dashed(line.dashes,
                                 fmt::format(R"(<path class="line" d="{}"/>)", path) +
                                     stroke("line", key_x, key_y - 4, key_x + 28, key_y - 4)) +
                              dots) +
                text_at(key_x + 34, key_y, label);
    }
    return framed(title, legend_y(number - 1) + 12, body + tips);
}

std::string bar_chart(const std::string& title, const std::vector<Bar>& bars, int colour) {
    if (bars.empty()) return "";
    constexpr double start = 190;
    const auto [shortest, longest] = std::ranges::minmax(bars, {}, &Bar::length);
    std::string body;
    double y = plot_top - 8;
    for (const Bar& bar : bars) {
        const double length = (plot_right - 60 - start) * bar.length / longest.length;
        body +=
            text_at(start - 8, y + 11, bar.label, "end") +
            text_at(start + length + 6, y + 11, bar.value) +
            in_colour(
                colour,
                fmt::format(
                    R"(<rect class="dot" x="{}" y="{}" width="{:.1f}" height="14" opacity="{}"/>)",
                    start, y, length, bar.length == shortest.length ? 1 : 0.45));
        y += row_height;
    }
    return framed(title, y + 6, body);
}

}  // namespace fw::bench
