#include "bench/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/present.h"
#include "support/text.h"

namespace fw::bench {
namespace {

/// What a phone has within the page's margins, so that text is never scaled down there.
constexpr double chart_width = 340;
constexpr double plot_left = 58;
constexpr double plot_right = chart_width - 20;
constexpr double plot_top = 12;
constexpr double plot_bottom = 232;
constexpr double row_height = 17;
/// In the widest of the usual fonts.
constexpr double letter_width = 7;
constexpr double heading_letter_width = 8.2;
constexpr int colours = 7;
constexpr std::array dash_patterns{"none", "7 4",  "2 3", "10 3 2 3",
                                   "1 6",  "14 6", "4 8", "6 2 2 2 2 2"};

constexpr const char* chart_style = R"(<style>
svg{--paper:#fff;--ink:#1c2128;--grid:#d8dee4;--c0:#57606a;--c1:#1a7f37;--c2:#cf222e;--c3:#0969da;--c4:#9a6700;--c5:#8250df;--c6:#bf3989;font:12px system-ui,sans-serif}
@media(prefers-color-scheme:dark){svg{--paper:#0d1117;--ink:#e6edf3;--grid:#30363d;--c0:#adbac7;--c1:#3fb950;--c2:#ff7b72;--c3:#58a6ff;--c4:#e3b341;--c5:#bc8cff;--c6:#f778ba}}
svg text{fill:var(--ink)}.paper{fill:var(--paper)}.grid{stroke:var(--grid)}.rule{stroke:var(--ink)}.heading{font-size:13px;font-weight:600}
.line{fill:none;stroke:currentColor;stroke-width:2}.dot{fill:currentColor}
.mark circle{fill:transparent}.tip{visibility:hidden;pointer-events:none}.mark:hover .tip{visibility:visible}.tip rect{fill:var(--paper);stroke:var(--ink)}
</style>)";

std::string text_at(double x, double y, std::string_view text, std::string_view anchor = "start") {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                       escaped(text));
}

/// SVG does not wrap text, so this breaks it into rows, at spaces if it can.
struct Paragraph {
    Paragraph(std::string_view text, double width, double each_letter = letter_width) {
        const auto most = static_cast<std::size_t>(width / each_letter);
        while (text.size() > most) {
            const std::size_t space = text.rfind(' ', most);
            std::size_t length = space == std::string_view::npos ? most : space + 1;
            // Not within a letter of UTF-8.
            while (length < text.size() && (text[length] & 0xc0) == 0x80) ++length;
            rows.push_back(text.substr(0, length));
            text.remove_prefix(length);
        }
        rows.push_back(text);
    }

    double height() const { return row_height * static_cast<double>(rows.size()); }

    std::string at(double left, double top) const {
        std::string svg;
        for (const std::string_view row : rows) {
            top += row_height;
            svg += text_at(left, top - 4, row);
        }
        return svg;
    }

    std::vector<std::string_view> rows;
};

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

/// The body's own origin is below the title.
std::string framed(const std::string& title, double height, const std::string& body) {
    const Paragraph heading(title, chart_width, heading_letter_width);
    return fmt::format(
               R"svg(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" role="img" aria-label="{2}">{3}<rect class="paper" width="{0}" height="{1}"/><g class="heading">{4}</g><g transform="translate(0 {5})">{6}</g></svg>)svg",
               chart_width, heading.height() + height, escaped(title), chart_style,
               heading.at(0, 0), heading.height(), body) +
           '\n';
}

std::string tooltip(double x, double y, const std::string& tip) {
    const Paragraph text(tip, chart_width - 14);
    const double width =
        std::min(letter_width * static_cast<double>(tip.size()) + 12, chart_width - 2);
    const double height = text.height() + 6;
    const double left = std::max(std::min(x - width / 2, chart_width - width - 1), 1.0);
    const double top = y - 12 > height ? y - 12 - height : y + 12;
    return fmt::format(
        R"(<g class="mark">{}<g class="tip"><rect x="{:.1f}" y="{:.1f}" width="{:.0f}" height="{}" rx="4"/>{}</g></g>)",
        circle("target", x, y, 7), left, top, width, height, text.at(left + 6, top + 3));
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
                text_at(plot_left - 5, up(level) + 4, y_text(level), "end");
    double free_from = 0;
    for (const double x : xs) {
        if (across(x) < free_from) continue;
        free_from = across(x) + 46;
        body += stroke("grid", across(x), plot_top, across(x), plot_bottom) +
                text_at(across(x), plot_bottom + 18, size_text(std::llround(x)), "middle");
    }
    if (rule) body += stroke("rule", plot_left, up(*rule), plot_right, up(*rule));

    double key_top = plot_bottom + 44;
    std::string tips;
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
        const Paragraph key(label, chart_width - 34);
        body += in_colour(line.colour,
                          dashed(line.dashes, fmt::format(R"(<path class="line" d="{}"/>)", path) +
                                                  stroke("line", 0, key_top + 9, 28, key_top + 9)) +
                              dots) +
                key.at(34, key_top);
        key_top += key.height();
    }
    return framed(title, key_top + 4, body + tips);
}

std::string bar_chart(const std::string& title, const std::vector<Bar>& bars, int colour) {
    if (bars.empty()) return "";
    const auto [shortest, longest] = std::ranges::minmax(bars, {}, &Bar::length);
    std::string body;
    double top = 4;
    for (const Bar& bar : bars) {
        const Paragraph label(bar.label, chart_width - 70);
        body += label.at(0, top);
        top += label.height();
        body +=
            text_at(chart_width, top - 4, bar.value, "end") +
            in_colour(
                colour,
                fmt::format(R"(<rect class="dot" y="{}" width="{:.1f}" height="6" opacity="{}"/>)",
                            top, chart_width * bar.length / longest.length,
                            bar.length == shortest.length ? 1 : 0.45));
        top += 9;
    }
    return framed(title, top, body);
}

}  // namespace fw::bench
