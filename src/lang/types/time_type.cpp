#include "lang/types/time_type.h"

#include <fmt/format.h>

#include <charconv>

namespace fw::lang {
namespace {

/// Months and years are no number of days.
struct Tick {
    bool counts_months;
    /// In months, or else in attoseconds.
    Int128 length;
};

std::optional<Tick> tick_of(std::string_view unit) {
    constexpr auto ladder = std::to_array<std::pair<std::string_view, int>>({{"as", 1},
                                                                             {"fs", 1000},
                                                                             {"ps", 1000},
                                                                             {"ns", 1000},
                                                                             {"us", 1000},
                                                                             {"ms", 1000},
                                                                             {"s", 1000},
                                                                             {"m", 60},
                                                                             {"h", 60},
                                                                             {"D", 24},
                                                                             {"W", 7}});
    int count = 1;
    unit.remove_prefix(std::from_chars(unit.data(), unit.data() + unit.size(), count).ptr -
                       unit.data());
    if (count < 1) return std::nullopt;
    if (unit == "M" || unit == "Y") return Tick{true, Int128{count} * (unit == "Y" ? 12 : 1)};
    Int128 length = count;
    for (const auto& [name, factor] : ladder) {
        length *= factor;
        if (name == unit) return Tick{false, length};
    }
    return std::nullopt;
}

}  // namespace

std::optional<TimeType> TimeType::named(std::string_view name) {
    const std::string_view kind = name.substr(0, name.find('['));
    if (kind != "datetime64" && kind != "timedelta64") return std::nullopt;
    TimeType type{kind == "datetime64"};
    if (kind == name) return type;
    type.unit = name.substr(kind.size() + 1, name.size() - kind.size() - 2);
    return name.ends_with(']') && tick_of(type.unit) ? std::optional(type) : std::nullopt;
}

std::string TimeType::name() const {
    return fmt::format("{}{}", is_date ? "datetime64" : "timedelta64",
                       unit.empty() ? "" : "[" + unit + "]");
}

std::optional<std::int64_t> TimeType::ticks_in(const TimeType& other) const {
    if (unit.empty()) return 1;
    const std::optional<Tick> own = tick_of(unit);
    const std::optional<Tick> theirs = tick_of(other.unit);
    if (!own || !theirs || own->counts_months != theirs->counts_months ||
        own->length % theirs->length != 0 || own->length / theirs->length > INT64_MAX)
        return std::nullopt;
    return static_cast<std::int64_t>(own->length / theirs->length);
}

}  // namespace fw::lang
