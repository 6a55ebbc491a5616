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

namespace {

#define FW_SCALE(expression)                                       \
    MathFunction::Scale {                                          \
        [](double x) -> double { return expression; }, #expression \
    }

/// A number of MPFR's, with bits to spare for what it has no one function for.
class Big {
public:
    Big(double value) {
        mpfr_init2(value_, 160);
        mpfr_set_d(value_, value, MPFR_RNDN);
    }
    Big(const Big& other) : Big(0) { *this = other; }
    Big& operator=(const Big& other) {  // NOLINT(bugprone-unhandled-self-assignment,cert-oop54-cpp)
        mpfr_set(value_, other.value_, MPFR_RNDN);
        return *this;
    }
    ~Big() { mpfr_clear(value_); }

    template <class Function, class... Others>
    Big with(Function function, const Others&... others) const {
        Big result = 0;
        function(result.value_, value_, others.value_..., MPFR_RNDN);
        return result;
    }
    long double rounded() const { return mpfr_get_ld(value_, MPFR_RNDN); }

    friend Big operator+(const Big& a, const Big& b) { return a.with(mpfr_add, b); }
    friend Big operator-(const Big& a, const Big& b) { return a.with(mpfr_sub, b); }
    friend Big operator*(const Big& a, const Big& b) { return a.with(mpfr_mul, b); }
    friend Big operator/(const Big& a, const Big& b) { return a.with(mpfr_div, b); }

private:
    mpfr_t value_;
};

Big root_two() {
    return Big(2).with(mpfr_sqrt);
}

/// By Newton's method on erf, or in the tail on the logarithm of erfc. q is 1 - x.
Big erf_inverse(const Big& x, const Big& q) {
    if (x.rounded() < 0) return erf_inverse(x * -1, 2 - q) * -1;
    if (!(q.rounded() > 0)) return q.rounded() == 0 ? INFINITY : NAN;
    const bool is_tail = q.rounded() < 0.5;
    const Big slope = 2 / Big(-1).with(mpfr_acos).with(mpfr_sqrt);
    Big y = is_tail ? (q.with(mpfr_log) * -1).with(mpfr_sqrt) : x;
    for (int step = 0; step < 7 && y.rounded() != 0; ++step) {
        const Big tail = y.with(mpfr_erfc);
        y = y + (is_tail ? (tail / q).with(mpfr_log) * tail : x - y.with(mpfr_erf)) *
                    (y * y).with(mpfr_exp) / slope;
    }
    return y;
}

Big modified_bessel(int order, const Big& x) {
    Big term = order == 0 ? 1 : x / 2;
    if (!(std::abs(x.rounded()) < 800)) return term * x * x * INFINITY;
    Big sum = term;
    for (int k = 1; std::abs((term / sum).rounded()) > 1e-25L; ++k)
        sum = sum + (term = term * x * x / (4.0 * k * (k + order)));
    return sum;
}

Big log_ndtr(const Big& x) {
    if (x.rounded() > 0) return ((x / root_two()).with(mpfr_erfc) / -2).with(mpfr_log1p);
    if (!(x.rounded() < -1e4)) return ((x * -1 / root_two()).with(mpfr_erfc) / 2).with(mpfr_log);
    // Beyond, erfc would underflow even here.
    return x * x / -2 - (x * x * 2 * Big(-1).with(mpfr_acos)).with(mpfr_log) / 2 - 1 / (x * x);
}

int log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    int sign = 0;
    return mpfr_lgamma(result, &sign, x, rounding);
}

const std::map<std::string_view, Big (*)(const Big&)>& composed_functions() {
    static const std::map<std::string_view, Big (*)(const Big&)> all{
        {"erfinv", [](const Big& x) { return erf_inverse(x, 1 - x); }},
        {"erfcinv", [](const Big& q) { return erf_inverse(1 - q, q); }},
        {"ndtr", [](const Big& x) { return (x * -1 / root_two()).with(mpfr_erfc) / 2; }},
        {"ndtri", [](const Big& p) { return 0 - root_two() * erf_inverse(1 - 2 * p, 2 * p); }},
        {"log_ndtr", log_ndtr},
        {"expit", [](const Big& x) { return 1 / (1 + (x * -1).with(mpfr_exp)); }},
        {"logit", [](const Big& p) { return (p / (1 - p)).with(mpfr_log); }},
        {"i0", [](const Big& x) { return modified_bessel(0, x); }},
        {"i1", [](const Big& x) { return modified_bessel(1, x); }},
    };
    return all;
}

}  // namespace

const std::vector<MathFunction>& math_functions() {
    constexpr auto bessel_envelope = FW_SCALE(fabs(x) < 2 ? 0 : 2 / sqrt(fabs(x)));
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
        {"erfinv", 1, -1, 1, 6},
        {"erfcinv", 1, 0, 2, 6},
        {"ndtr", 1, -14, 6, 6},
        {"ndtri", 1, 0, 1, 8},
        {"log_ndtr", 1, -14, 14, 8},
        {"expit", 1, -20, 20, 6, {2}},
        {"logit", 1, 0, 1, 6},
        {"gamma", 1, -12, 36, 8},
        {"lgamma", 1, -8, 8, 6, {}, FW_SCALE(x > 0 ? 1 : 2 + fmin(lgamma(1 - x), 40))},
        {"digamma", 1, -8, 8, 6, {}, FW_SCALE(x > 0 ? 1 : log(8 - x))},
        {"i0", 1, -16, 16, 8},
        {"i1", 1, -16, 16, 8},
        {"j0", 1, -12, 12, 8, {}, bessel_envelope},
        {"j1", 1, -12, 12, 8, {}, bessel_envelope},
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
        {"ceil", mpfr_rint_ceil}, {"trunc", mpfr_rint_trunc}, {"gamma", mpfr_gamma},
        {"lgamma", log_gamma},    {"digamma", mpfr_digamma},  {"j0", mpfr_j0},
        {"j1", mpfr_j1},
    };
    static const std::map<std::string_view, Binary> binary{
        {"pow", mpfr_pow},   {"hypot", mpfr_hypot}, {"atan2", mpfr_atan2},
        {"fmod", mpfr_fmod}, {"divide", mpfr_div},
    };
    // MPFR's rsqrt(-0) is +inf, where IEEE 754's is -inf.
    if (function == "rsqrt" && x == 0) return 1 / x;
    if (unary.contains(function)) return Big(x).with(unary.at(function)).rounded();
    if (binary.contains(function)) return Big(x).with(binary.at(function), Big(y)).rounded();
    return composed_functions().at(function)(x).rounded();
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

    double ulps = ulp_error(got, exact);
    if (const double scale = function.scale.of != nullptr ? function.scale.of(x) : 0;
        std::abs(exact) <= scale && std::isfinite(got))
        ulps = got == exact ? 0
                            : static_cast<double>(std::ldexp(
                                  std::abs(got - exact), Limits::digits - 1 - std::ilogb(scale)));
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
