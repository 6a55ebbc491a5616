#include "accuracy/measure.h"
#include <algorithm>
#include <cmath>
#include <limits>

namespace fw::accuracy {
namespace {

/// An error too large for a double is still finite.
double capped(Wide error) {
    return static_cast<double>(std::min<Wide>(error, std::numeric_limits<double>::max()));
}

class Tally {
public:
    void add(double error) {
        sum_ += error;
        ++count_;
        errors_.min = count_ == 1 ? error : std::min(errors_.min, error);
        errors_.max = std::max(errors_.max, error);
    }

    OutputAccuracy::Errors errors(bool has_wrong_specials) const {
        return {capped(count_ > 0 ? sum_ / count_ : 0), has_wrong_specials ? INFINITY : errors_.max,
                errors_.min};
    }

private:
    OutputAccuracy::Errors errors_;
    Wide sum_ = 0;
    std::int64_t count_ = 0;
};

Wide nearest(Wide value, DType type) {
    return is_float(type) ? rounded_to(value, type) : value;
}

bool are_identical(Wide a, Wide b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

Wide mean_size(const OutputAccuracy& accuracy, FunctionRef<Pair(std::int64_t)> pair_at) {
    Wide sum = 0;
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < accuracy.checked; ++i) {
        const Wide expected = pair_at(i).expected;
        if (!std::isfinite(nearest(expected, accuracy.dtype))) continue;
        sum += std::abs(expected);
        ++count;
    }
    return count > 0 ? sum / count : 0;
}

}  // namespace

double ulps_between(Pair pair, DType type) {
    if (pair.got == pair.expected) return 0;
    const Wide rounded = nearest(pair.expected, type);
    if (!std::isfinite(pair.got) || !std::isfinite(rounded))
        return are_identical(pair.got, rounded) ? 0 : INFINITY;
    return capped(std::abs(pair.got - pair.expected) / ulp_of(pair.expected, type));
}

std::optional<std::int64_t> measure(OutputAccuracy& accuracy,
                                    FunctionRef<Pair(std::int64_t)> pair_at) {
    for (const double limit : {0.0, 0.5, 1.0, 2.0, 4.0, 16.0, 256.0, 65536.0, double{INFINITY}})
        accuracy.histogram.push_back({limit});
    const Wide small = mean_size(accuracy, pair_at) / 1024;
    Tally ulp;
    Tally relative;
    Tally absolute;
    std::optional<std::int64_t> worst;
    double worst_ulps = 0;
    const auto count = [](std::int64_t& total, bool holds) { total += holds ? 1 : 0; };
    for (std::int64_t i = 0; i < accuracy.checked; ++i) {
        const auto [got, expected] = pair_at(i);
        const Wide rounded = nearest(expected, accuracy.dtype);
        const double ulps = ulps_between({got, expected}, accuracy.dtype);
        if (ulps > worst_ulps) std::tie(worst, worst_ulps) = std::pair(i, ulps);
        ++std::ranges::lower_bound(accuracy.histogram, ulps, {}, &OutputAccuracy::Bin::up_to)
              ->count;
        count(accuracy.identical, are_identical(got, rounded));
        count(accuracy.zeros, expected == 0);
        count(accuracy.infinities, std::isinf(rounded));
        count(accuracy.nans, std::isnan(expected));
        count(accuracy.opposite_signs, (got < 0 && expected > 0) || (got > 0 && expected < 0));
        count(accuracy.wrong_specials, std::isinf(ulps));
        if (!std::isfinite(got) || !std::isfinite(rounded)) continue;

        const double distance = capped(std::abs(got - expected));
        ulp.add(ulps);
        absolute.add(distance);
        if (expected != 0 || got == 0)
            relative.add(got == expected ? 0 : capped(std::abs((got - expected) / expected)));
        if (std::abs(expected) > small) continue;
        ++accuracy.near_zero;
        accuracy.near_zero_error = std::max(accuracy.near_zero_error, distance);
    }
    accuracy.ulp = ulp.errors(accuracy.wrong_specials > 0);
    accuracy.relative = relative.errors(accuracy.wrong_specials > 0);
    accuracy.absolute = absolute.errors(accuracy.wrong_specials > 0);
    return worst;
}

}  // namespace fw::accuracy
