#include "support/dtype.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include "support/numbers.h"

namespace fw {
namespace {

constexpr int half_mantissa_bits = 10;
constexpr int half_lowest_exponent = -14;
constexpr std::uint16_t half_sign = 0x8000;
constexpr std::uint16_t half_infinity = 0x7c00;
constexpr std::uint16_t half_nan = 0x7e00;

std::uint16_t to_bfloat(double value) {
    constexpr int places = 7;
    if (std::isnan(value)) return 0x7fc0;
    const int exponent = std::clamp(std::ilogb(value), -126, 128) - places;
    const auto rounded =
        static_cast<float>(std::ldexp(std::nearbyint(std::ldexp(value, -exponent)), exponent));
    return std::bit_cast<std::uint32_t>(rounded) >> 16;
}

std::string short_float_text(Scalar number) {
    const double value = number.as_double();
    for (int digits = 1; digits <= 5 && std::isfinite(value); ++digits) {
        double parsed = 0;
        parse_number(fmt::format("{:.{}g}", value, digits), parsed);
        if (Scalar::of(parsed).to(number.type)->bits == number.bits)
            return fmt::format("{}", parsed);
    }
    return fmt::format("{}", value);
}

}  // namespace

std::optional<DType> dtype_named(std::string_view name) {
    for (int i = 0; i <= static_cast<int>(DType::float64); ++i) {
        if (name_of(static_cast<DType>(i)) == name) return static_cast<DType>(i);
    }
    return std::nullopt;
}

float half_to_float(std::uint16_t half) {
    const int exponent = (half & half_infinity) >> half_mantissa_bits;
    const int fraction = half & 0x3ff;
    float magnitude = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 0x400),
                                 std::max(exponent, 1) - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return (half & half_sign) != 0 ? -magnitude : magnitude;
}

std::uint16_t to_half(double value) {
    const int sign = std::signbit(value) ? half_sign : 0;
    const double magnitude = std::abs(value);
    if (std::isnan(value)) return sign | half_nan;
    if (magnitude >= 65520) return sign | half_infinity;
    const int exponent = std::max(std::ilogb(magnitude), half_lowest_exponent);
    const double steps = std::nearbyint(std::ldexp(magnitude, half_mantissa_bits - exponent));
    // The leading bit of `steps`, and any carry out of it, add to the exponent field.
    return sign |
           (((exponent - half_lowest_exponent) << half_mantissa_bits) + static_cast<int>(steps));
}

double Scalar::as_double() const {
    switch (type) {
        case DType::float16: return half_to_float(static_cast<std::uint16_t>(bits));
        case DType::bfloat16: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
        case DType::float32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
        case DType::float64: return std::bit_cast<double>(bits);
        case DType::uint64: return static_cast<double>(bits);
        default: return static_cast<double>(as_signed());
    }
}

std::optional<Scalar> Scalar::to(DType target) const {
    if (target == type) return *this;
    if (target == DType::float64) return of(as_double());
    if (target == DType::float16) return Scalar{target, to_half(as_double())};
    if (target == DType::bfloat16) return Scalar{target, to_bfloat(as_double())};
    if (target == DType::float32) {
        if (is_float(type)) return of(static_cast<float>(as_double()));
        return of(type == DType::uint64 ? static_cast<float>(bits)
                                        : static_cast<float>(as_signed()));
    }
    if (is_float(type)) {
        const double value = as_double();
        if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) return std::nullopt;
        const Scalar whole = value < 0 ? of(static_cast<std::int64_t>(value))
                                       : of(static_cast<std::uint64_t>(value));
        return whole.to(target);
    }
    const bool negative = is_signed_integer(type) && as_signed() < 0;
    if (negative ? as_signed() < lowest_of(target) : bits > highest_of(target)) return std::nullopt;
    const std::int64_t value = as_signed();
    return load(target, &value);
}

std::string Scalar::text() const {
    if (is_float(type) && std::isnan(as_double())) return "nan";
    switch (type) {
        case DType::boolean: return bits != 0 ? "1" : "0";
        case DType::float16:
        case DType::bfloat16: return short_float_text(*this);
        case DType::float32: return fmt::format("{}", static_cast<float>(as_double()));
        case DType::float64: return fmt::format("{}", as_double());
        case DType::uint64: return std::to_string(bits);
        default: return std::to_string(as_signed());
    }
}

}  // namespace fw
