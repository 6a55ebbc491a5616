// Charts as SVG that stands alone, follows the reader's light or dark theme, and needs no script.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace fw::bench {

/// For text within HTML or SVG.
std::string escaped(std::string_view text);

struct Mark {
    double x;
    double y;
    /// Shown on hover.
    std::string tip;
    bool is_crossover = false;
};

struct Line {
    std::string label;
    int colour;
    int dashes;
    std::vector<Mark> marks = {};
};

/// Both axes are logarithmic.
struct LineChart {
    std::string title;
    std::string x_title;
    std::function<std::string(double)> y_text;
    /// A level to draw, such as a ratio of 1.
    std::optional<double> rule = std::nullopt;
    std::vector<Line> lines = {};

    std::string svg() const;
};

struct Bar {
    std::string label;
    double length;
    std::string value;
};

/// The shortest stands out.
std::string bar_chart(const std::string& title, const std::vector<Bar>& bars, int colour);

}  // namespace fw::bench
