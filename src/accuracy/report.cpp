// Accuracy, for people to read.
#include <flopwise/check.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include "support/dtype.h"
#include "support/text.h"

namespace fw {
namespace {

std::string histogram_of(const OutputAccuracy& output) {
    constexpr double width = 40;
    std::string text;
    const auto last =
        std::find_if(output.histogram.rbegin(), output.histogram.rend(), [](const auto& bin) {
            return bin.count > 0;
        }).base();
    for (const auto& [up_to, count] : std::span(output.histogram.begin(), last)) {
        const double share = static_cast<double>(count) / static_cast<double>(output.checked);
        const std::string label =
            up_to == 0 ? "exact" : (std::isinf(up_to) ? "more" : fmt::format("<= {} ULP", up_to));
        text += fmt::format("  {:>12} {:>11} {:>6.1f}%{}{}\n", label, count, 100 * share,
                            count > 0 ? " " : "",
                            std::string(static_cast<std::size_t>(std::ceil(width * share)), '#'));
    }
    return text;
}

std::string counts_of(const OutputAccuracy& output, bool is_against_truth) {
    std::string text = fmt::format("  {} {}\n", output.identical,
                                   is_against_truth ? "correctly rounded" : "identical");
    for (const auto& [count, what] : {std::pair{output.zeros, "should be zero"},
                                      {output.infinities, "should be infinite"},
                                      {output.nans, "should be NaN"},
                                      {output.opposite_signs, "with the opposite sign"},
                                      {output.wrong_specials, "with a wrong infinity or NaN"}}) {
        if (count > 0) text += fmt::format("  {} {}\n", count, what);
    }
    if (output.near_zero > 0 && is_float(output.dtype))
        text += fmt::format("  {} near zero, with an absolute error of at most {:.3g}\n",
                            output.near_zero, output.near_zero_error);
    return text;
}

std::string worst_of(const OutputAccuracy& output) {
    if (!output.worst) return "";
    const OutputAccuracy::Worst& worst = *output.worst;
    const std::string got = output.dtype == DType::float32
                                ? fmt::format("{}", static_cast<float>(worst.got))
                                : fmt::format("{}", worst.got);
    std::vector<std::string> inputs;
    for (const auto& [name, value] : worst.inputs)
        inputs.push_back(fmt::format("{} = {}", name, value));
    return fmt::format("  worst: {}{} is {}, not {}{}{}\n{}", output.name,
                       worst.index.empty() ? "" : fmt::format("{}", worst.index), got,
                       worst.expected, inputs.empty() ? "" : ", for ", join(inputs),
                       output.cause ? output.cause->text + "\n" : "");
}

}  // namespace

double Accuracy::max_ulp() const {
    double most = 0;
    for (const OutputAccuracy& output : outputs)
        most = std::max<double>(most, output.race ? INFINITY : output.ulp.max);
    return most;
}

std::string Accuracy::text() const {
    std::string text = fmt::format("{}, against {}\n", device,
                                   against.empty() ? "the interpreter in a wider type" : against);
    for (const OutputAccuracy& output : outputs) {
        text += fmt::format("\n{}: {}, {}{}\n", output.name, name_of(output.dtype),
                            output.checked < output.elements
                                ? fmt::format("a sample of {} from ", output.checked)
                                : "",
                            count_of(output.elements, "element"));
        if (output.race) text += *output.race + "\n";
        if (output.checked == 0) continue;
        text +=
            fmt::format("  {:<9}{:>12}{:>12}{:>12}\n", "error", "average", "maximum", "minimum");
        for (const auto& [name, errors] : {std::pair{"ULP", output.ulp},
                                           {"relative", output.relative},
                                           {"absolute", output.absolute}})
            text += fmt::format("  {:<9}{:>12.3g}{:>12.3g}{:>12.3g}\n", name, errors.avg,
                                errors.max, errors.min);
        text += fmt::format("\n{}\n{}{}", histogram_of(output), counts_of(output, against.empty()),
                            worst_of(output));
    }
    return text;
}

}  // namespace fw
