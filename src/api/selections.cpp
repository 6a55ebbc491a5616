// NumPy's functions that run at once, as formulas.
#include <flopwise/operators.h>
#include <fmt/ranges.h>

#include "support/fail.h"

namespace fw {
namespace {

Array computed(const std::string& formula, std::initializer_list<Arg> operands) {
    return compute({&formula, 1}, operands)[0];
}

}  // namespace

Array Array::operator[](const Array& subscript) const {
    return computed("_a[_b]", {*this, subscript});
}

Array quantile(const Array& x, const Arg& q, const Along& along) {
    const std::string axes =
        along.axes.empty() ? "None" : fmt::format("({},)", fmt::join(along.axes, ", "));
    return computed(fmt::format("quantile(_a, _b, {}, {:d})", axes, along.keeps_axes), {x, q});
}

Array searchsorted(const Array& sorted, const Arg& values, bool is_right) {
    return computed(fmt::format("searchsorted(_a, _b, '{}')", is_right ? "right" : "left"),
                    {sorted, values});
}

std::vector<Array> nonzero(const Array& x) {
    if (x.shape().empty()) fail(ErrorKind::argument, "'nonzero' needs an array with an axis");
    std::vector<std::string> formulas;
    while (formulas.size() < x.shape().size())
        formulas.push_back(fmt::format("nonzero(_a)[{}]", formulas.size()));
    return compute(formulas, std::array{Arg(x)});
}

Array unique(const Array& x) {
    return computed("unique(_a)", {x});
}

Array bincount(const Array& keys, const std::optional<Array>& weights, std::int64_t least_length) {
    return weights ? computed("bincount(_a, _c, _b)", {keys, least_length, *weights})
                   : computed("bincount(_a, None, _b)", {keys, least_length});
}

Histogram histogram(const Array& x, const Arg& bins, std::optional<std::array<double, 2>> range,
                    const std::optional<Array>& weights) {
    const auto [low, high] = range.value_or(std::array<double, 2>());
    std::vector<Arg> operands{x, bins, low, high};
    if (weights) operands.emplace_back(*weights);
    const std::string call = fmt::format("histogram(_a, _b, {}, {})", range ? "(_c, _d)" : "None",
                                         weights ? "_e" : "None");
    const std::vector<Array> both = compute(std::array{call + "[0]", call + "[1]"}, operands);
    return {both[0], both[1]};
}

void add_at(const Array& target, const Array& indices, const Arg& values) {
    assign(target, computed("add.at(_a, _b, _c)", {target, indices, values}));
}

Array add_reduceat(const Array& x, const Array& starts, int axis) {
    return computed(fmt::format("add.reduceat(_a, _b, {})", axis), {x, starts});
}

}  // namespace fw
