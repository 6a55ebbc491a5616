// What a translation depends on besides the kernel itself.
#pragma once

#include <optional>
#include <vector>

#include "ir/races.h"
#include "lang/syntax/tree.h"
#include "support/dtype.h"

namespace fw::lang {

/// What a caller passed for one input.
struct Given {
    enum class Kind : std::uint8_t { array, typed_number, weak_number };

    DType type;
    Kind kind = Kind::array;

    /// A weak integer counts only by whether it needs 32 bits, 64, or 64 with no sign.
    static Given number(Scalar value, bool is_weak);

    bool operator==(const Given&) const = default;
};

struct Typing {
    bool is_generic = false;
    /// Of the parameters whose types are inferred.
    std::vector<Given> inputs = {};
    /// Options::dtype.
    std::optional<DType> dtype = std::nullopt;
    /// The widest integer and the widest float that the device has.
    DType widest_integer = DType::int64;
    DType widest_float = DType::float64;
    /// Whether there are too many elements to count in an int32.
    bool is_large = false;
    /// Only if it decides which elements can meet in an array that they write.
    std::optional<ir::LaunchAxes> launch = std::nullopt;
    /// Those of the inputs. A complex one is two, such as "z.real" and "z.imag".
    std::vector<std::string> names = {};
    /// Only under Python's rules, whose indices are cheaper if no array is.
    bool has_empty_array = false;

    /// The same, but with an input that is complex or a time: "z.real", or "t.datetime64[s]".
    Typing with_part(const std::string& first_part) const;

    bool operator==(const Typing&) const = default;
};

/// Inputs with which a generic kernel translates, if it does with any: arrays of `real`, but for
/// those that it needs as bools, integers or plain numbers.
std::vector<Given> plain_inputs(const Module& module, DType real);

}  // namespace fw::lang
