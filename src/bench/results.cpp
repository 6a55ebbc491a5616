#include "bench/results.h"

#include <algorithm>
#include <set>

namespace fw::bench {

std::string Series::label() const {
    return device + (method.empty() ? "" : " " + method) + (has_transfers ? " with transfers" : "");
}

const Point* Series::at(std::int64_t size) const {
    const auto found = std::ranges::find(points, size, &Point::size);
    return found == points.end() || found->is_wrong() ? nullptr : &*found;
}

std::vector<std::int64_t> Study::sizes() const {
    std::set<std::int64_t> all;
    for (const Series& one : series) {
        for (const Point& point : one.points) all.insert(point.size);
    }
    return {all.begin(), all.end()};
}

const Series* Study::baseline() const {
    const auto found = std::ranges::find(series, "cpu", &Series::label);
    return found == series.end() ? nullptr : &*found;
}

std::optional<std::int64_t> crossover(const Series& series, const Series& baseline) {
    std::optional<std::int64_t> first;
    for (const Point& point : series.points) {
        const Point* other = baseline.at(point.size);
        if (other == nullptr) continue;
        first = !point.is_wrong() && point.seconds < other->seconds
                    ? std::optional(first.value_or(point.size))
                    : std::nullopt;
    }
    return first;
}

}  // namespace fw::bench
