#include <fmt/format.h>

#include <algorithm>

#include "bench/chart.h"
#include "bench/present.h"
#include "support/text.h"

namespace fw::bench {
namespace {

using Cells = std::vector<std::vector<std::string>>;

constexpr const char* page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>flopwise bench</title>
<style>
:root{color-scheme:light dark;--paper:#fff;--ink:#1c2128;--grid:#d8dee4}
@media(prefers-color-scheme:dark){:root{--paper:#0d1117;--ink:#e6edf3;--grid:#30363d}}
body{background:var(--paper);color:var(--ink);font:15px/1.5 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
h2{border-top:1px solid var(--grid);padding-top:1.5rem}
.verdict{font-size:1.25rem;font-weight:600;line-height:1.35}ul{padding-left:1.2rem}
.charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,22rem),1fr));gap:1.5rem;margin:1.5rem 0}
pre,.wide{overflow-x:auto}pre{border:1px solid var(--grid);border-radius:6px;padding:.7rem;white-space:pre-wrap}
table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}
th,td{border-bottom:1px solid var(--grid);padding:.25rem .7rem;text-align:right;white-space:nowrap}
th:first-child,td:first-child{text-align:left}summary{cursor:pointer;font-weight:600;margin:.6rem 0}
.hardware th,.hardware td:nth-child(2){white-space:normal;overflow-wrap:normal}
</style></head><body>
<h1>flopwise bench</h1>
)";

std::string element(std::string_view tag, std::string_view text) {
    return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

/// One above another on a phone, and two abreast where there is room.
std::string in_grid(const std::string& charts) {
    return "<div class=\"charts\">\n" + charts + "</div>\n";
}

std::string html_table(const Cells& rows) {
    std::string html = "<div class=\"wide\"><table>\n";
    for (const auto& row : rows) {
        html += "<tr>";
        for (const std::string& cell : row)
            html += element(&row == rows.data() ? "th" : "td", cell);
        html += "</tr>\n";
    }
    return html + "</table></div>\n";
}

/// A device keeps its colour, and a method its dashes, throughout the page.
class Palette {
public:
    int colour(const std::string& device) { return number_in(devices_, device); }

    Line line_for(const Series& series) {
        return {series.label(), colour(series.device),
                series.has_transfers ? 1 : number_in(methods_, series.method)};
    }

private:
    static int number_in(std::vector<std::string>& names, const std::string& name) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
        return static_cast<int>(std::ranges::find(names, name) - names.begin());
    }

    std::vector<std::string> devices_{"cpu"};
    std::vector<std::string> methods_;
};

std::string point_text(const Series& series, const Point& point) {
    return fmt::format("{}, {}: {}", series.label(), with_commas(point.size),
                       seconds_text(point.seconds));
}

std::string ratio_chart(const Study& study, const Series& cpu, Palette& palette) {
    LineChart chart{
        fmt::format("{}: speed as a multiple of cpu's. A ring marks where a lasting lead starts.",
                    study.title),
        "elements", [](double ratio) { return fmt::format("{:g}x", ratio); }, 1};
    for (const Series& series : study.series) {
        Line line = palette.line_for(series);
        for (const Point& point : series.points) {
            if (&series == &cpu || point.is_wrong() || cpu.at(point.size) == nullptr) continue;
            const double ratio = cpu.at(point.size)->seconds / point.seconds;
            line.marks.push_back({static_cast<double>(point.size), ratio,
                                  fmt::format("{}, {:.3g}x", point_text(series, point), ratio),
                                  point.size == crossover(series, cpu)});
        }
        chart.lines.push_back(std::move(line));
    }
    return chart.svg();
}

std::string value_chart(LineChart chart, const Study& study, double (*value)(const Point&),
                        Palette& palette) {
    for (const Series& series : study.series) {
        Line& line = chart.lines.emplace_back(palette.line_for(series));
        for (const Point& point : series.points) {
            const std::string rate =
                study.is_matmul() ? fmt::format(", {:.1f} GFLOP/s", gigaflops(point)) : "";
            if (!point.is_wrong())
                line.marks.push_back({static_cast<double>(point.size), value(point),
                                      point_text(series, point) + rate});
        }
    }
    return chart.svg();
}

std::string charts(const Study& study, Palette& palette) {
    const std::string x_title = study.is_matmul() ? "the side of the matrices" : "elements";
    const std::string times = value_chart(
        {study.title + ": the time of a call", x_title, seconds_text}, study,
        [](const Point& point) { return point.seconds; }, palette);
    if (study.is_matmul())
        return value_chart({study.title + ": GFLOP/s", x_title,
                            [](double rate) { return fmt::format("{:g}", rate); }},
                           study, gigaflops, palette) +
               times;
    return (study.baseline() != nullptr ? ratio_chart(study, *study.baseline(), palette) : "") +
           times;
}

std::string tuning_charts(const Study& study, Palette& palette) {
    std::string html;
    for (const Sweep& sweep : study.tuning) {
        std::vector<Bar> bars;
        for (const auto& [name, seconds] : sweep.variants)
            bars.push_back({name, seconds, seconds_text(seconds)});
        html +=
            bar_chart(fmt::format("{}: each variant at {}", sweep.device, with_commas(sweep.size)),
                      bars, palette.colour(sweep.device));
    }
    return html.empty() ? "" : "<h3>Tuning</h3>\n" + in_grid(html);
}

std::string accuracy_table(const Study& study) {
    if (study.accuracy.empty()) return "";
    Cells rows{{"Against a wider type", "Output", "Average ULP", "Largest ULP"}};
    for (const auto& [label, output, average, most] : study.accuracy)
        rows.push_back(
            {label, output, fmt::format("{:.3g}", average), fmt::format("{:.3g}", most)});
    return "<h3>Accuracy</h3>\n" + html_table(rows);
}

std::string section(const Study& study, const Results& results, Palette& palette) {
    std::string html = element("h2", study.title) + element("pre", study.text) + "\n<ul>";
    for (const std::string& sentence : verdicts(study, results.devices))
        html += element("li", sentence);
    html += "</ul>\n" + in_grid(charts(study, palette));
    html += "<details><summary>Every median time, with its spread</summary>" +
            html_table(time_cells(study)) + "</details>\n";
    return html + tuning_charts(study, palette) + accuracy_table(study);
}

}  // namespace

std::string as_html(const Results& results) {
    Cells hardware{{"Device", "Name", "Bandwidth of a copy"}};
    for (const Hardware& device : results.devices)
        hardware.push_back(
            {device.id, device.name + (device.is_software ? ", in software" : ""),
             device.bandwidth > 0 ? fmt::format("{:.1f} GB/s", 1e-9 * device.bandwidth) : ""});
    std::string html =
        page_head +
        fmt::format("<p class=\"verdict\">{}</p>\n", escaped(overall_verdict(results))) +
        element("p", "Measured by flopwise " + results.version +
                         ". Tap or point at a dot for its value.") +
        "<div class=\"hardware\">" + html_table(hardware) + "</div>\n";
    Palette palette;
    for (const Study& study : results.studies) html += section(study, results, palette);
    return html + "</body></html>\n";
}

}  // namespace fw::bench
