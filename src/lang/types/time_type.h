#pragma once

#include <optional>
#include <string>

#include "support/dtype.h"

namespace fw::lang {

/// NumPy's datetime64 or timedelta64: an int64 count of ticks, whose lowest value is NaT.
///
/// An array of times is one of structs whose one field has the type's name.
struct TimeType {
    bool is_date = false;
    /// Such as "ns" or "15m", or empty if it takes the unit of what it meets.
    std::string unit = {};

    /// By a name such as "datetime64[ns]".
    static std::optional<TimeType> named(std::string_view name);
    std::string name() const;

    /// How many of the other's ticks one of these is. Nothing unless that is a whole number.
    std::optional<std::int64_t> ticks_in(const TimeType& other) const;
};

}  // namespace fw::lang
