#include "ir/evaluate.h"

#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

#include "ir/special_functions.h"
#include "support/fail.h"

namespace fw::ir {
namespace {

using Bits = std::uint64_t;

template <class T>
T decode(Bits bits) {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T>
Bits encode(T value) {
    Bits bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
}

/// Calls `visit` with a zero of the C++ type that matches `type`.
template <class Visitor>
Bits with_type(Type type, const Visitor& visit) {
    switch (type) {
        case Type::boolean: return visit(false);
        case Type::int32: return visit(std::int32_t{});
        case Type::uint32: return visit(std::uint32_t{});
        case Type::int64: return visit(std::int64_t{});
        case Type::uint64: return visit(std::uint64_t{});
        case Type::float32: return visit(float{});
        case Type::float64: return visit(double{});
        default: internal_error("arithmetic on a storage type");
    }
}

template <class To, class From>
To convert(From value) {
    if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
        using Limits = std::numeric_limits<To>;
        if (std::isnan(value)) return 0;
        if (value <= static_cast<From>(Limits::min())) return Limits::min();
        if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);
}

bool arithmetic(Op op, bool a, bool b, bool /*unused*/) {
    switch (op) {
        case Op::bit_and: return a && b;
        case Op::bit_or: return a || b;
        case Op::bit_xor: return a != b;
        case Op::bit_not: return !a;
        default: internal_error("not an operation on bools");
    }
}

template <std::integral T>
T arithmetic(Op op, T a, T b, T /*unused*/) {
    using Wrapping = std::make_unsigned_t<T>;
    const auto x = static_cast<Wrapping>(a);
    const auto y = static_cast<Wrapping>(b);
    const bool by_minus_one = std::is_signed_v<T> && b == static_cast<T>(-1);
    const bool negative = std::is_signed_v<T> && x >> (8 * sizeof(T) - 1) != 0;
    const bool shifts_all_out = y >= 8 * sizeof(T);
    switch (op) {
        case Op::add: return x + y;
        case Op::sub: return x - y;
        case Op::mul: return x * y;
        case Op::mul_high: return static_cast<T>(std::uint64_t{x} * y >> 32);
        case Op::div: return b == 0 ? 0 : (by_minus_one ? static_cast<T>(-x) : a / b);
        case Op::rem: return b == 0 || by_minus_one ? 0 : a % b;
        case Op::neg: return -x;
        case Op::abs: return negative ? -x : x;
        case Op::min: return b < a ? b : a;
        case Op::max: return a < b ? b : a;
        case Op::bit_and: return x & y;
        case Op::bit_or: return x | y;
        case Op::bit_xor: return x ^ y;
        case Op::bit_not: return ~x;
        case Op::shl: return shifts_all_out ? 0 : x << y;
        case Op::shr: return shifts_all_out ? static_cast<T>(negative ? -1 : 0) : a >> y;
        default: internal_error("not an operation on integers");
    }
}

template <std::floating_point T>
T math_function(Op op, T a, T b) {
    switch (op) {
        case Op::inverse_guess: return 1 / a;
        case Op::rsqrt_guess:
        case Op::rsqrt: return 1 / std::sqrt(a);
        case Op::round: return std::round(a);
        case Op::fmod: return std::fmod(a, b);
        case Op::exp: return std::exp(a);
        case Op::exp2: return std::exp2(a);
        case Op::expm1: return std::expm1(a);
        case Op::log: return std::log(a);
        case Op::log2: return std::log2(a);
        case Op::log10: return std::log10(a);
        case Op::log1p: return std::log1p(a);
        case Op::pow: return std::pow(a, b);
        case Op::cbrt: return std::cbrt(a);
        case Op::hypot: return std::hypot(a, b);
        case Op::small_sin:
        case Op::sin: return std::sin(a);
        case Op::cos: return std::cos(a);
        case Op::tan: return std::tan(a);
        case Op::asin: return std::asin(a);
        case Op::acos: return std::acos(a);
        case Op::atan: return std::atan(a);
        case Op::atan2: return std::atan2(a, b);
        case Op::sinh: return std::sinh(a);
        case Op::cosh: return std::cosh(a);
        case Op::tanh: return std::tanh(a);
        case Op::asinh: return std::asinh(a);
        case Op::acosh: return std::acosh(a);
        case Op::atanh: return std::atanh(a);
        case Op::erf: return std::erf(a);
        case Op::erfc: return std::erfc(a);
        default: return static_cast<T>(special_function(op, a));
    }
}

template <std::floating_point T>
T arithmetic(Op op, T a, T b, T c) {
    using Wider = std::conditional_t<sizeof(T) == 4, double, long double>;
    switch (op) {
        case Op::add: return a + b;
        case Op::sub: return a - b;
        case Op::mul: return a * b;
        case Op::div: return a / b;
        case Op::neg: return -a;
        case Op::abs: return std::abs(a);
        case Op::min: return b < a || std::isnan(b) ? b : a;
        case Op::max: return a < b || std::isnan(b) ? b : a;
        case Op::fma: return std::fma(a, b, c);
        case Op::sqrt: return std::sqrt(a);
        case Op::floor: return std::floor(a);
        case Op::ceil: return std::ceil(a);
        case Op::trunc: return std::trunc(a);
        case Op::rint: return std::nearbyint(a);
        case Op::copysign: return std::copysign(a, b);
        default: return static_cast<T>(math_function<Wider>(op, a, b));
    }
}

}  // namespace

Bits evaluate(Op op, Type result, Type operand, std::array<Bits, 3> args) {
    switch (op) {
        case Op::select: return args[0] != 0 ? args[1] : args[2];
        case Op::retain: return args[1];
        case Op::sloped:
        case Op::bitcast: return args[0];
        case Op::unpack_half: return encode(half_to_float(decode<std::uint16_t>(args[0])));
        case Op::pack_half: return to_half(decode<float>(args[0]));
        default: break;
    }
    return with_type(operand, [&]<class T>(T) {
        const T a = decode<T>(args[0]);
        const T b = decode<T>(args[1]);
        switch (op) {
            case Op::convert:
                return with_type(result, [&]<class To>(To) { return encode(convert<To>(a)); });
            case Op::eq: return encode(a == b);
            case Op::ne: return encode(a != b);
            case Op::lt: return encode(a < b);
            case Op::le: return encode(a <= b);
            default: return encode(arithmetic(op, a, b, decode<T>(args[2])));
        }
    });
}

long double evaluate_widely(Op op, std::array<long double, 3> args) {
    return arithmetic(op, args[0], args[1], args[2]);
}

Scalar identity_of(Op op, DType type) {
    if (op == Op::add) return {type, 0};
    if (is_float(type)) return *Scalar::of(op == Op::min ? INFINITY : -INFINITY).to(type);
    return op == Op::min ? Scalar{type, highest_of(type)} : *Scalar::of(lowest_of(type)).to(type);
}

}  // namespace fw::ir
