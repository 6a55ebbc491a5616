#pragma once

#include <optional>
#include <vector>

#include "lang/syntax/source.h"
#include "lang/translate/fusing.h"
#include "lang/types/interval.h"
#include "lang/types/type.h"

namespace fw::lang {

/// The value of an expression.
struct Rvalue {
    /// Python's numbers, `index()` and `size()` are weak, and so is arithmetic among them.
    enum class Strength : std::uint8_t {
        uniform,  ///< Weak, and the same for every element, so that the host can compute it.
        weak,
        strong,
    };

    /// An output holds an input or a cast in its own type, and arithmetic in a wide one.
    enum class Origin : std::uint8_t { computed, given, cast };

    Type type;
    ir::Values parts = {};
    /// Where it came from, for errors.
    Span span = {};
    /// Of each part, or empty.
    std::vector<Written> written = {};

    /// The same value built a second way, for when it meets another type. Whichever goes unused is
    /// dead code. Under C's rules, a float made of integers and unsuffixed literals has it in
    /// double. With Options::dtype, a small integer has it in that float. One that was a
    /// float has it saturated to an int32.
    ir::Values twin = {};

    // Under the other rules, `type` is the one that NumPy would give it. An exact integer's value
    // may be beyond that type, and its part is only as wide as its range needs.
    Strength strength = Strength::strong;
    Origin origin = Origin::given;
    std::optional<Interval> range = std::nullopt;

    /// In place of parts: a complex number's two, a tuple's items, or an input's subscripts.
    std::vector<Rvalue> items = {};
    /// Under Python's rules: the input or the field that it is, or else a text or a function's
    /// name.
    std::string label = {};

    DType scalar() const { return type.scalar(); }
    bool is_flexible() const { return !twin.empty(); }
    bool is_weak() const { return strength != Strength::strong; }
    /// A scalar stands for every component of a vector.
    Written written_as(std::size_t part) const {
        return written.empty() ? Written{} : written[std::min(part, written.size() - 1)];
    }
};

inline Type tuple_type() {
    return Type::structure("a tuple", {});
}

/// Visits the value, or if it has no parts, each of those that it is made of.
template <class Value, class Visitor>
void for_each_number(Value& value, const Visitor& visit) {
    if (!value.parts.empty()) return visit(value);
    for (auto& item : value.items) for_each_number(item, visit);
}

}  // namespace fw::lang
