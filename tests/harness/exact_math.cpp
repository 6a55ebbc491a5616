#include "harness/exact_math.h"

#include <mpfr.h>

#include <fmt/format.h>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <numbers>
#include <random>

namespace fw::test {

const std::vector<MathFunction>& math_functions() {
    static const std::vector<MathFunction> all{
        {"exp", 1, -110, 110, 4, {2}},
        {"exp2", 1, -160, 160},
        {"expm1", 1, -3, 3},
        {"log", 1, 0, 4, 4, {0, 4}},
        {"log2", 1, 0, 4, 4, {0, 4}},
        {"log10", 1, 0, 4, 4, {0, 4}},
        {"log1p", 1, -1, 2},
        {"pow", 2, 0, 4, 4, {3}},
        {"sqrt", 1, 0, 4},
        {"rsqrt", 1, 0, 4},
        {"cbrt", 1, -9, 9},
        {"hypot", 2, -4, 4},
        {"sin", 1, -30, 30, 4, {0, 8, 2}},
        {"cos", 1, -30, 30, 4, {0, 8, 2}},
        {"tan", 1, -30, 30},
        {"asin", 1, -1, 1},
        {"acos", 1, -1, 1},
        {"atan", 1, -4, 4},
        {"atan2", 2, -4, 4},
        {"sinh", 1, -4, 4},
        {"cosh", 1, -4, 4},
        {"tanh", 1, -4, 4},
        {"asinh", 1, -4, 4},
        {"acosh", 1, 1, 4},
        {"atanh", 1, -1, 1},
        {"erf", 1, -6, 6},
        {"erfc", 1, -3, 11},
        {"divide", 2, -4, 4},
        {"fmod", 2, -1e3, 1e3, 0},
        {"round", 1, -9, 9, 0},
        {"rint", 1, -9, 9, 0},
        {"floor", 1, -9, 9, 0},
        {"ceil", 1, -9, 9, 0},
        {"trunc", 1, -9, 9, 0},
    };
    return all;
}

std::string MathFunction::kernel(DType type) const {
    const std::string call =
        name == "divide" ? "x / y" : fmt::format("{}({})", name, arity == 1 ? "x" : "x, y");
    return fmt::format("{0} f({0} x, {0} y) {{ return {1}; }}",
                       type == DType::float32 ? "float" : "double", call);
}

long double exact_value(std::string_view function, double x, double y) {
    using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    static const std::map<std::string_view, Unary> unary{
        {"exp", mpfr_exp},        {"exp2", mpfr_exp2},        {"expm1", mpfr_expm1},
        {"log", mpfr_log},        {"log2", mpfr_log2},        {"log10", mpfr_log10},
        {"log1p", mpfr_log1p},    {"sqrt", mpfr_sqrt},        {"cbrt", mpfr_cbrt},
        {"sin", mpfr_sin},        {"cos", mpfr_cos},          {"tan", mpfr_tan},
        {"asin", mpfr_asin},      {"acos", mpfr_acos},        {"atan", mpfr_atan},
        {"sinh", mpfr_sinh},      {"cosh", mpfr_cosh},        {"tanh", mpfr_tanh},
        {"asinh", mpfr_asinh},    {"acosh", mpfr_acosh},      {"atanh", mpfr_atanh},
        {"erf", mpfr_erf},        {"erfc", mpfr_erfc},        {"rint", mpfr_rint},
        {"rsqrt", mpfr_rec_sqrt}, {"round", mpfr_rint_round}, {"floor", mpfr_rint_floor},
        {"ceil", mpfr_rint_ceil}, {"trunc", mpfr_rint_trunc},
    };
    static const std::map<std::string_view, Binary> binary{
        {"pow", mpfr_pow},   {"hypot", mpfr_hypot}, {"atan2", mpfr_atan2},
        {"fmod", mpfr_fmod}, {"divide", mpfr_div},
    };
    // MPFR's rsqrt(-0) is +inf, where IEEE 754's is -inf.
    if (function == "rsqrt" && x == 0) return 1 / x;
    mpfr_t a;
    mpfr_t b;
    mpfr_t result;
    mpfr_inits2(64, a, b, result, nullptr);
    mpfr_set_d(a, x, MPFR_RNDN);
    mpfr_set_d(b, y, MPFR_RNDN);
    if (unary.contains(function)) {
        unary.at(function)(result, a, MPFR_RNDN);
    } else {
        binary.at(function)(result, a, b, MPFR_RNDN);
    }
    const long double value = mpfr_get_ld(result, MPFR_RNDN);
    mpfr_clears(a, b, result, nullptr);
    return value;
}

template <class T>
MathSamples math_samples(const MathFunction& function, std::size_t count) {
    using Limits = std::numeric_limits<T>;
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const T largest_exponent = std::log(Limits::max());
    std::vector<T> specials{
        0, 0.5, 1, 1.5, 2, 2.5, 3, 44, 792, 1e6, T(1e20), std::numbers::pi_v<T>,
        std::numbers::pi_v<T> / 2, 1 - Limits::epsilon() / 2, 1 + Limits::epsilon(),
        T(0.5) - Limits::epsilon() / 4, 1 / Limits::epsilon() + 1, largest_exponent,
        largest_exponent + T(0.5), std::log(Limits::denorm_min()), Limits::denorm_min(),
        Limits::min(), Limits::min() / 3, Limits::max(), Limits::infinity(), Limits::quiet_NaN(),
        // The closest that a number of each type comes to a multiple of pi/2.
        sizeof(T) == 4 ? T(0x1.f37c8ap95) : T(0x1.6ac5b262ca1ffp849)};
    for (std::size_t i = 0, positives = specials.size(); i < positives; ++i)
        specials.push_back(-specials[i]);

    MathSamples samples;
    const auto add = [&](T x, T y) {
        // C leaves open what a signalling NaN gives.
        samples.x.push_back(std::isnan(x) ? NAN : x);
        samples.y.push_back(std::isnan(y) ? NAN : y);
    };
    for (const T x : specials) {
        for (const T y : function.arity == 2 ? specials : std::vector<T>{0}) add(x, y);
    }
    std::mt19937_64 random(count);
    const auto between = [&](double low, double high) {
        return static_cast<T>(low +
                              (high - low) * std::ldexp(static_cast<double>(random() >> 11), -53));
    };
    const auto any = [&] { return std::bit_cast<T>(static_cast<Bits>(random())); };
    const auto moderate = [&] {
        return std::ldexp(between(-2, 2), static_cast<int>(random() % 72) - 36);
    };
    for (std::size_t i = 0; i < count / 6; ++i) {
        for (int repeat = 0; repeat < 3; ++repeat) {
            const T x = between(function.low, function.high);
            // For pow, results over the whole range.
            const T spread =
                function.name == "pow" && repeat > 0 ? largest_exponent / std::log(x) : 4;
            add(x, between(-1, 1) * spread);
        }
        const T x = moderate();
        add(x, moderate());
        const T wild = any();
        add(wild, any());
        const T turns = std::round(moderate());
        add(i % 2 == 0 ? static_cast<T>(turns * std::numbers::pi / 2) : between(-750, 750),
            std::round(between(-9, 9)));
    }
    return samples;
}

template <class T>
double ulp_error(T got, long double exact) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(got) || std::isnan(exact))
        return std::isnan(got) && std::isnan(exact) ? 0 : INFINITY;
    if (std::signbit(got) != std::signbit(exact)) return INFINITY;
    // On Apple's arm64, long double is double, and the truth has overflowed or underflowed as T
    // does.
    constexpr bool is_wider = std::numeric_limits<long double>::digits > Limits::digits;
    if (is_wider && (std::isinf(exact) || exact == 0)) return got == exact ? 0 : INFINITY;
    // Infinity counts as the next number after the largest.
    const long double beyond = is_wider ? std::ldexp(1.0L, Limits::max_exponent) : Limits::max();
    const long double truth = std::min(std::abs(exact), beyond);
    const int exponent =
        std::clamp(std::ilogb(truth), Limits::min_exponent - 1, Limits::max_exponent - 1);
    const long double distance = std::abs(std::min<long double>(std::abs(got), beyond) - truth);
    return static_cast<double>(std::ldexp(distance, Limits::digits - 1 - exponent));
}

template <class T>
Verdict judge(const MathFunction& function, Precision precision, bool flushes, double x, double y,
              T got, long double exact) {
    using Limits = std::numeric_limits<T>;
    const auto is_subnormal = [](long double value) {
        return value != 0 && std::abs(value) < Limits::min();
    };
    const bool is_fast = precision == Precision::fast;
    flushes = flushes && precision != Precision::reproducible;
    // A result a few ULP above the smallest normal number may be computed as just below it.
    if (((flushes || is_fast) && (is_subnormal(x) || is_subnormal(y))) ||
        (flushes && is_subnormal(exact * 0.999999L)) ||
        (is_fast && std::abs(exact) < 4 * Limits::min() && got == 0))
        return {};

    const double ulps = ulp_error(got, exact);
    if (ulps == 0) return {};
    const auto [growth, absolute, absolute_growth] =
        is_fast ? function.in_fast : MathFunction::Loosening();
    const double size = function.name == "pow" ? y * std::log2(std::abs(x)) : x;
    const double share = ulps / (function.bound + growth * std::fmin(std::abs(size), 1100));
    if (absolute == 0) return {ulps, share};
    return {ulps, std::fmin(share, static_cast<double>(std::abs(got - exact) /
                                                       ((absolute + absolute_growth * std::abs(x)) *
                                                        Limits::epsilon())))};
}

template Verdict judge(const MathFunction&, Precision, bool, double, double, float, long double);
template Verdict judge(const MathFunction&, Precision, bool, double, double, double, long double);
template MathSamples math_samples<float>(const MathFunction&, std::size_t);
template MathSamples math_samples<double>(const MathFunction&, std::size_t);
template double ulp_error(float, long double);
template double ulp_error(double, long double);

}  // namespace fw::test
