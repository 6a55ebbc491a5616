#include "ir/special_functions.h"

#include <array>
#include <cmath>
#include <numbers>

#include "support/fail.h"

namespace fw::ir {
namespace {

using Real = long double;

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr Real root_two = std::numbers::sqrt2_v<Real>;
constexpr Real erf_slope = 2 * std::numbers::inv_sqrtpi_v<Real>;

/// std::lgamma writes a global, so threads would race.
Real log_gamma(Real x) {
    const Real part = x - std::round(x);
    if (std::isinf(x) || (x <= 0 && part == 0)) return INFINITY;
    if (std::abs(x) < 1e-30L) return -std::log(std::abs(x));
    if (x < -100) return std::log(pi / std::abs(std::sin(pi * part))) - log_gamma(1 - x);
    if (x < 150) return std::log(std::abs(std::tgamma(x)));
    const Real z = 1 / (x * x);
    return (x - 0.5L) * std::log(x) - x + std::log(2 * pi) / 2 +
           (1 - z / 30 + z * z / 105) / (12 * x);
}

Real digamma(Real x) {
    if (x == 0) return -1 / x;
    if (x < 0)
        return x == std::round(x) ? NAN : digamma(1 - x) - pi / std::tan(pi * (x - std::round(x)));
    constexpr int shift = 40;
    Real sum = 0;
    for (int i = shift - 1; i >= 0; --i) sum += 1 / (x + i);
    const Real y = x + shift;
    // The Bernoulli numbers over their indices, from the highest.
    Real series = 0;
    for (const int divisor : {132, -240, 252, -120, 12})
        series = (series + Real{1} / divisor) / (y * y);
    return std::log(y) - 1 / (2 * y) - series - sum;
}

/// Newton's method comes to it from one side, since erf is concave there.
Real erf_inverse_near_zero(Real x) {
    Real y = 0;
    for (int step = 0; step < 7; ++step)
        y += (std::abs(x) - std::erf(y)) * std::exp(y * y) / erf_slope;
    return std::copysign(y, x);
}

Real log_normal_cdf(Real x) {
    if (x > 0) return std::log1p(-std::erfc(x / root_two) / 2);
    if (x > -30) return std::log(std::erfc(-x / root_two) / 2);
    Real series = 1;
    for (int k = 19; k > 0; k -= 2) series = 1 - k * series / (x * x);
    return std::log(series / -x) - x * x / 2 - std::log(2 * pi) / 2;
}

Real erfc_inverse(Real q) {
    if (q > 1.5) return -erfc_inverse(2 - q);
    if (q >= 0.5) return erf_inverse_near_zero(1 - q);
    if (!(q > 0)) return q == 0 ? INFINITY : NAN;
    Real y = std::sqrt(-std::log(q));
    for (int step = 0; step < 8; ++step) {
        const Real log_erfc = std::numbers::ln2_v<Real> + log_normal_cdf(-y * root_two);
        y += (log_erfc - std::log(q)) * std::exp(log_erfc + y * y) / erf_slope;
    }
    return y;
}

Real modified_bessel(int order, Real x) {
    Real term = order == 0 ? 1 : x / 2;
    if (!(std::abs(x) < 1000)) return term * (std::abs(x) * INFINITY);
    Real sum = term;
    for (int k = 1; std::abs(term) > std::abs(sum) * 1e-22L; ++k)
        sum += term *= x / (2 * k) * (x / (2 * (k + order)));
    return sum;
}

Real bessel(int order, Real x) {
    const Real a = std::abs(x);
    if (a == 0) return order == 0 ? 1 : x;
    if (std::isinf(a)) return 0;
    if (a < 32) {
        // The midpoint rule on a periodic integrand converges geometrically.
        constexpr int points = 22;
        Real sum = 0;
        for (int i = 0; i < points; ++i) {
            const Real sine = std::sin(pi * (i + 0.5L) / (2 * points));
            sum += order == 0 ? std::cos(x * sine) : sine * std::sin(x * sine);
        }
        return sum / points;
    }
    // Hankel's expansion: its even terms, and its odd ones.
    std::array<Real, 2> sums{1, 0};
    Real term = 1;
    for (int k = 1; k < 30; ++k) {
        term *= (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * a);
        sums.at(k % 2) += k % 4 < 2 ? term : -term;
    }
    const auto [p, q] = sums;
    const Real value = order == 0 ? (p + q) * std::cos(a) + (p - q) * std::sin(a)
                                  : (p + q) * std::sin(a) - (p - q) * std::cos(a);
    return (order == 1 && x < 0 ? -value : value) / std::sqrt(pi) / std::sqrt(a);
}

}  // namespace

Real special_function(Op op, Real x) {
    if (std::isnan(x)) return x;
    switch (op) {
        case Op::erfinv:
            return std::abs(x) <= 0.5 ? erf_inverse_near_zero(x)
                                      : erfc_inverse(1 - std::abs(x)) * std::copysign(Real{1}, x);
        case Op::erfcinv: return erfc_inverse(x);
        case Op::ndtr: return std::erfc(-x / root_two) / 2;
        case Op::log_ndtr: return log_normal_cdf(x);
        case Op::gamma: return std::tgamma(x);
        case Op::lgamma: return log_gamma(x);
        case Op::digamma: return digamma(x);
        case Op::i0: return modified_bessel(0, x);
        case Op::i1: return modified_bessel(1, x);
        case Op::j0: return bessel(0, x);
        case Op::j1: return bessel(1, x);
        default: internal_error("not an operation on floats");
    }
}

}  // namespace fw::ir
