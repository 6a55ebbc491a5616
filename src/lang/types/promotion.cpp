#include "lang/types/promotion.h"

#include <algorithm>
#include <array>

#include "ir/function.h"

namespace fw::lang {
namespace {

DType narrowest_float_for(DType type) {
    if (is_float(type)) return type;
    return size_of(type) == 1 ? DType::float16
                              : (size_of(type) == 2 ? DType::float32 : DType::float64);
}

/// Nothing for a uint64 beside a signed integer.
std::optional<DType> narrowest_integer_for(DType a, DType b) {
    for (auto type = std::max(a, b); !is_float(type);
         type = static_cast<DType>(static_cast<int>(type) + 1)) {
        if (holds_all(type, a) && holds_all(type, b)) return type;
    }
    return std::nullopt;
}

}  // namespace

DType c_common_type(DType a, DType b) {
    // DType lists the types in C's order of rank.
    return std::max({ir::promoted(a), ir::promoted(b), DType::int32});
}

NumberType Promotion::result_type(Operation operation, std::span<const NumberType> operands) const {
    using enum DType;
    bool is_weak = true;
    bool has_float = false;
    DType weak = boolean;
    std::optional<DType> narrowest;
    std::optional<DType> whole = boolean;
    for (const NumberType& operand : operands) {
        if (operand.is_weak) {
            weak = std::max(weak, operand.dtype);
            continue;
        }
        is_weak = false;
        has_float = has_float || is_float(operand.dtype);
        const DType own = narrowest_float_for(operand.dtype);
        // Neither of the 16-bit floats holds the other.
        const bool differs = narrowest.value_or(own) != own;
        narrowest = differs ? std::max({*narrowest, own, float32}) : own;
        if (whole && !has_float) whole = narrowest_integer_for(*whole, operand.dtype);
    }
    const DType real = narrowest.value_or(float16);
    if (has_float) return {real};
    if (is_float(weak) || operation == Operation::quotient) return {float64, is_weak};
    const bool is_default_integer = is_integer(weak) && whole == boolean;
    if (operation == Operation::real)
        return {is_weak || is_default_integer ? float64 : real, is_weak};
    if (is_default_integer) return {int64, is_weak};
    return {whole.value_or(has_exact_integers ? int64 : float64), is_weak};
}

const Promotion& promotion_of(ast::Rules rules) {
    static constexpr Promotion formula{.least_float = DType::float32, .has_exact_integers = true};
    static constexpr Promotion numpy{.least_float = DType::float16, .has_exact_integers = false};
    return rules == ast::Rules::numpy ? numpy : formula;
}

}  // namespace fw::lang
