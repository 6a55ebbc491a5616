#include "sweep/every_float.h"
#include <fmt/format.h>
#include <bit>
#include <cmath>
#include "api/internals.h"
#include "support/arithmetic.h"

namespace fw::test {
namespace {

constexpr const char* input =
    "uint bits = first + uint(index()) * step; float x = uintBitsToFloat(bits);";

// The share, in steps of 2^-16, is put above the input's bits, so that one maximum finds both.
constexpr const char* judge_text = R"(
double scale_at(double x) {{ return {2}; }}
void judge(float got, uint first, uint step, double bound, double growth, double absolute,
           double absolute_growth, bool flushes, bool is_fast, out(max) double worst) {{
    {1}
    double truth = {0}(double(x)), size = min(abs(truth), 0x1p128);
    double binade = ulongBitsToDouble(doubleBitsToUlong(clamp(size, 0x1p-126, 0x1p127)) >> 52 << 52);
    double ulps = abs(min(abs(double(got)), 0x1p128) - size) / (binade * 0x1p-23);
    if (signbit(got) != signbit(truth) | (isinf(truth) | truth == 0) & got != truth) ulps = 1e30;
    double scale = scale_at(x);
    if (size <= scale & isfinite(got) & got != truth)
        ulps = abs(got - truth) / (ulongBitsToDouble(doubleBitsToUlong(scale) >> 52 << 52) * 0x1p-23);
    double share = ulps == 0 ? 0 : ulps / (bound + growth * min(abs(double(x)), 1100));
    if (absolute > 0)
        share = fmin(share, abs(got - truth) / ((absolute + absolute_growth * abs(x)) * 0x1p-23));
    if (isnan(got) | isnan(truth)) share = isnan(got) & isnan(truth) ? 0 : 1e30;
    if ((flushes | is_fast) & (bits << 1) - 1u < 0xffffffu | flushes & truth != 0 & size * 0.999999 < 0x1p-126
        | is_fast & size < 0x1p-124 & got == 0) share = 0;
    worst = ceil(min(share, 16) * 0x1p16) * 0x1p32 + bits;
}})";

/// Calls `visit` with the first bits and the count of each part of the floats.
template <class Visitor>
void for_each_part(std::uint32_t step, std::int64_t most, Visitor visit) {
    const std::int64_t total = pieces(std::int64_t{1} << 32, step);
    for (std::int64_t done = 0; done < total; done += most)
        visit(static_cast<std::uint32_t>(done * step), std::min(most, total - done));
}

}  // namespace

bool flushes_subnormals(const Device& device) {
    return Internals::unwrap(device).device.features.flushes_subnormals;
}

Finding worst_float(const Device& device, const MathFunction& function, Precision precision,
                    std::uint32_t step) {
    const bool flushes = flushes_subnormals(device);
    const bool is_exact = precision == Precision::reproducible;
    const bool judges_itself =
        Internals::unwrap(device).device.features.has_float64 && !(flushes && is_exact);
    const Device court = judges_itself ? device : Device("cpu");
    const Kernel tested(
        fmt::format("float f(uint first, uint step) {{ {} return {}(x); }}", input, function.name),
        {.device = device.id(), .precision = precision});
    const Kernel judge(fmt::format(judge_text, function.name, input, function.scale.text),
                       {.device = court.id()});
    const bool is_fast = precision == Precision::fast;
    const MathFunction::Loosening loose = is_fast ? function.in_fast : MathFunction::Loosening();

    constexpr std::int64_t most = 1 << 25;
    const Array results = device.empty({most}, DType::float32);
    const Array copies = judges_itself ? results : court.empty({most}, DType::float32);
    double worst = 0;
    for_each_part(step, most, [&](std::uint32_t first, std::int64_t count) {
        const Array got = copies.slice(0, 0, count);
        tested(first, step, results.slice(0, 0, count));
        if (!judges_itself) results.slice(0, 0, count).download(got);
        const Array found =
            judge.evaluate(got, first, step, function.bound, loose.growth, loose.absolute,
                           loose.absolute_growth, flushes && !is_exact, is_fast)[0];
        worst = std::max(worst, found.to_vector<double>()[0]);
    });
    const auto both = static_cast<std::uint64_t>(worst);
    return {std::bit_cast<float>(static_cast<std::uint32_t>(both)),
            std::ldexp(static_cast<double>(both >> 32), -16)};
}

std::uint64_t fingerprint(const Device& device, const MathFunction& function, std::uint32_t step) {
    // Each step is one to one, so a single wrong result always changes the sum.
    const Kernel hash(fmt::format(R"(void f(uint first, uint step, out(sum) uint hash) {{
            {} uint mixed = (floatBitsToUint({}(x)) ^ bits) * 0x9e3779b1u;
            hash = (mixed ^ mixed >> 15) * 0x85ebca6bu;
        }})",
                                  input, function.name),
                      {.device = device.id(), .precision = Precision::reproducible});
    std::uint64_t all = 0;
    for_each_part(step, 1 << 28, [&](std::uint32_t first, std::int64_t count) {
        all = all * 0x100000001b3 +
              hash.evaluate(first, step, Over{{count}})[0].to_vector<std::uint32_t>()[0];
    });
    return all;
}

}  // namespace fw::test
