#pragma once

#include <algorithm>
#include <initializer_list>

#include "support/dtype.h"

namespace fw::lang {

/// The values that an integer can have, both ends included.
struct Interval {
    Int128 low;
    Int128 high;
    /// It holds only once a check has passed. That runs only if the value is used, so nothing may
    /// be concluded from these ends without using it.
    bool is_presumed = false;

    static Interval of(DType integer) { return {lowest_of(integer), highest_of(integer)}; }
    static Interval around(std::initializer_list<Int128> values) {
        return {std::min(values), std::max(values)};
    }

    bool is_point() const { return low == high && !is_presumed; }
    bool is_natural() const { return low >= 0; }
    bool contains(Int128 value) const { return low <= value && value <= high; }
    bool fits(DType integer) const {
        return of(integer).contains(low) && of(integer).contains(high);
    }
    Int128 magnitude() const { return std::max(-low, high); }

    Interval hull(Interval other) const {
        return around({low, high, other.low, other.high}).drawn_from(*this, other);
    }
    Interval drawn_from(Interval a, Interval b) const {
        return {low, high, a.is_presumed || b.is_presumed};
    }
    /// What is left once a check has found the value to be of that type.
    Interval within(DType integer) const {
        if (fits(integer)) return *this;
        const Interval all = of(integer);
        if (high < all.low || low > all.high) return {all.low, all.high, true};
        return {std::max(low, all.low), std::min(high, all.high), true};
    }
};

}  // namespace fw::lang
