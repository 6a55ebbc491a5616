// Facts about element types, and single numbers of any of them.
#pragma once

#include <flopwise/types.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace fw {

/// Holds any value of any integer type, and their sums.
__extension__ using Int128 = __int128;

constexpr bool is_float(DType type) {
    return type >= DType::float16;
}

constexpr bool is_complex(DType type) {
    return type == DType::complex64 || type == DType::complex128;
}

/// These end at the API: what lies below it sees only their fields.
constexpr bool is_composite(DType type) {
    return type >= DType::complex64;
}

constexpr bool is_integer(DType type) {
    return type != DType::boolean && !is_float(type);
}

constexpr bool is_signed_integer(DType type) {
    using enum DType;
    return type == int8 || type == int16 || type == int32 || type == int64;
}

constexpr int bits_of(DType type) {
    return 8 * size_of(type);
}

constexpr std::uint64_t highest_of(DType integer) {
    if (integer == DType::boolean) return 1;
    return ~std::uint64_t{0} >> (64 - bits_of(integer) + (is_signed_integer(integer) ? 1 : 0));
}

constexpr std::int64_t lowest_of(DType integer) {
    return is_signed_integer(integer) ? -static_cast<std::int64_t>(highest_of(integer)) - 1 : 0;
}

/// Whether one integer type, or bool, has every value of another.
constexpr bool holds_all(DType type, DType other) {
    return lowest_of(type) <= lowest_of(other) && highest_of(type) >= highest_of(other);
}

/// The type that NumPy calls `name`.
std::optional<DType> dtype_named(std::string_view name);

float half_to_float(std::uint16_t half);
/// Rounds once, to nearest even.
std::uint16_t to_half(double value);

/// One number with its type. The bytes are those of an array element, padded with zeros.
struct Scalar {
    DType type = DType::float64;
    std::uint64_t bits = 0;

    template <Element T>
    static Scalar of(T value) {
        Scalar scalar{dtype_of<T>()};
        std::memcpy(&scalar.bits, &value, sizeof value);
        return scalar;
    }
    static Scalar load(DType type, const void* address) {
        Scalar scalar{type};
        std::memcpy(&scalar.bits, address, size_of(type));
        return scalar;
    }
    void store(void* address) const { std::memcpy(address, &bits, size_of(type)); }

    /// An integer's value, sign-extended.
    std::int64_t as_signed() const {
        const int spare = is_signed_integer(type) ? 64 - bits_of(type) : 0;
        return static_cast<std::int64_t>(bits << spare) >> spare;
    }
    double as_double() const;

    /// Rounded to a float type. Nothing if `target` is an integer type that cannot hold it exactly.
    std::optional<Scalar> to(DType target) const;

    /// The shortest digits that read back exactly.
    std::string text() const;
};

static_assert(std::endian::native == std::endian::little, "Scalar relies on the low bytes first");

}  // namespace fw
