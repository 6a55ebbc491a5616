#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "harness/exact_math.h"
#include "harness/harness.h"
#include "support/process.h"

namespace fw::test {
namespace {

template <class T>
std::vector<T> apply(const MathFunction& function, const MathSamples& samples,
                     Precision precision) {
    const std::vector<T> x(samples.x.begin(), samples.x.end());
    const std::vector<T> y(samples.y.begin(), samples.y.end());
    return compile(function.kernel(dtype_of<T>()), precision)
        .evaluate(x, y)[0]
        .template to_vector<T>();
}

template <class T>
void check(const MathFunction& function) {
    SKIP_WITHOUT(dtype_of<T>());
    const MathSamples samples = math_samples<T>(function, math_sample_count());
    std::vector<long double> exact;
    for (std::size_t i = 0; i < samples.x.size(); ++i)
        exact.push_back(exact_value(function.name, samples.x[i], samples.y[i]));
    // Every device's `reproducible` is compared with the reference's.
    for (const Precision precision :
         {Precision::precise, Precision::fast, Precision::reproducible}) {
        if (precision == Precision::reproducible && device_id() != "reference") continue;
        const std::vector<T> got = apply<T>(function, samples, precision);
        for (std::size_t i = 0; i < got.size(); ++i) {
            const double x = samples.x[i];
            const double y = samples.y[i];
            const Verdict verdict =
                judge(function, precision, features().flushes_subnormals, x, y, got[i], exact[i]);
            ASSERT_LE(verdict.share, 1) << fmt::format(
                "{} {}({}, {}) is {}, not {}: {:.2f} ULP", name_of(precision), function.name, x, y,
                got[i], static_cast<double>(exact[i]), verdict.ulps);
        }
    }
}

class Math : public testing::TestWithParam<std::size_t> {};

TEST_P(Math, FloatAgreesWithMpfr) {
    check<float>(math_functions()[GetParam()]);
}

TEST_P(Math, DoubleAgreesWithMpfr) {
    check<double>(math_functions()[GetParam()]);
}

INSTANTIATE_TEST_SUITE_P(Functions, Math, testing::Range<std::size_t>(0, math_functions().size()),
                         [](const auto& test) {
                             return std::string(math_functions()[test.param].name);
                         });

TEST(MathEdges, TheMeasureOfErrorCanFail) {
    EXPECT_EQ(ulp_error(1.0F + 5 * 0x1p-23F, 1), 5);
    EXPECT_EQ(ulp_error(0.0F, -0.0L), INFINITY);
    EXPECT_EQ(ulp_error(1.0, NAN), INFINITY);
}

TEST(MathEdges, ResultsThatUsersExpectExactly) {
    EXPECT_TRUE(identical(run<float>("tanh(x)", Floats{44, 1000, NAN}), {1, 1, NAN}));
    EXPECT_TRUE(identical(
        run<float>("x**y", Floats{-2, -2, 10, 3, 0, 7, 16}, Floats{3, 0.5, 2, 5, 0, 1, 0.5}),
        {-8, NAN, 100, 243, 1, 7, 4}));
    EXPECT_TRUE(identical(run<float>("arctan2(x, x)", Floats{-0.0F, 0}), {-3.14159265F, 0}));
    EXPECT_TRUE(identical(run<float>("cos(x) + 2*exp(x) + 4*cosh(x)", Floats{0}), {7}));
    EXPECT_TRUE(identical(run<float>("log2(x)", Floats{1, 8, 0.25}), {0, 3, -2}));
    EXPECT_TRUE(identical(run<float>("exp2(x)", Floats{0, 10, -3}), {1, 1024, 0.125}));
    EXPECT_TRUE(identical(run<float>("hypot(x, y)", Floats{3, 5}, Floats{4, -12}), {5, 13}));
    EXPECT_EQ(run<bool>("isnan(x)", Floats{INFINITY, 2, NAN}), (Bools{false, false, true}));
    EXPECT_EQ(run<float>("x / y", Floats{6, 21, 49, 3e38F}, Floats{3, 7, 49, 3e38F}),
              (Floats{2, 3, 1, 1}));
    SKIP_WITHOUT(DType::float64);
    EXPECT_TRUE(identical(run<double>("x**y", Doubles{-2, 10, 3}, Doubles{3, 15, 20}),
                          {-8, 1e15, 3486784401}));
    EXPECT_TRUE(identical(run<double>("cos(x) + 2*exp(x) + 4*cosh(x)", Doubles{0}), {7}));
}

TEST(MathEdges, SineOfLargeAngles) {
    const Floats got = run<float>("sin(x)", Floats{792, 1e6, 1e20F});
    EXPECT_FLOAT_EQ(got[0], 0.31328604F);
    EXPECT_FLOAT_EQ(got[1], -0.3499935F);
    EXPECT_FLOAT_EQ(got[2], 0.6565767F);
}

TEST(MathEdges, SineAndCosineNeverPassOne) {
    Floats near_peak;
    for (int i = -20000; i < 20000; ++i)
        near_peak.push_back(1.5707964F + static_cast<float>(i) * 0x1p-23F);
    EXPECT_EQ(run<float>("max(sin(x))", near_peak), Floats{1});
    EXPECT_EQ(run<float>("max(cos(x - 1.5707964))", near_peak), Floats{1});
}

TEST(MathEdges, ConstantExponentsKeepTheSpecialCases) {
    const Floats x{-INFINITY, -2, -0.0F, 0, 4, INFINITY, NAN};
    for (const float exponent : {0.0F, 0.5F, 1.0F, 2.0F, 3.0F, 4.0F, -1.0F}) {
        Floats expected;
        for (const float base : x) expected.push_back(std::pow(base, exponent));
        EXPECT_TRUE(identical(run<float>(fmt::format("x ** {}", exponent), x), expected))
            << exponent;
    }
}

TEST(MathEdges, AScalarArgumentGivesWhatAnArrayDoes) {
    const Kernel kernel = compile("y = x + sin(a) + rsqrt(a) + fmod(a, 7)");
    const Floats zeros(3);
    for (const float a : {0.7F, 1e20F}) {
        EXPECT_EQ(kernel.evaluate(zeros, a)[0].to_vector<float>(),
                  kernel.evaluate(zeros, Floats(3, a))[0].to_vector<float>());
    }
}

TEST(MathEdges, PreciseCodeIsNotReassociated) {
    EXPECT_EQ(run<float>("(a + b) - a", Floats{1e8}, Floats{1}), Floats{0});
    EXPECT_EQ(run<float>("(a + 12582912) - 12582912", Floats{1.3F}), Floats{1});
    EXPECT_EQ(run<float>("a*b - a*b", Floats{0.1F}, Floats{0.7F}), Floats{0});
    EXPECT_TRUE(identical(run<float>("a - a", Floats{INFINITY}), {NAN}));
    EXPECT_TRUE(identical(run<float>("a * 0", Floats{NAN, -1, INFINITY}), {NAN, -0.0F, NAN}));
    EXPECT_EQ(run<bool>("abs(a) > 0", Floats{NAN, -1}), (Bools{false, true}));
    EXPECT_TRUE(identical(run<float>("a + 0", Floats{-0.0F}), {0}));
    EXPECT_TRUE(identical(run<float>("sqrt(a) * sqrt(a)", Floats{-1}), {NAN}));
    EXPECT_TRUE(identical(run<float>("exp(log(a))", Floats{-1}), {NAN}));
    if (features().flushes_subnormals) return;
    EXPECT_EQ(run<float>("a * 2", Floats{0x1p-140F}), Floats{0x1p-139F});
}

TEST(MathEdges, ValuesThatAreEachOthersNegativesStaySo) {
    const std::string text = R"(void f(float a, float b, out float r[16]) {
        r = float[](a - b, b - a, a * b, -a * b, a * 2.5, a * -2.5, a + b, -a - b, a * b + 1, -a * b - 1, -a,
                    -abs(b), floor(a / b), ceil(-a / b), a > b ? a : -b, float(floatBitsToInt(-b) >> 23));
    })";
    for (const Precision precision : {Precision::precise, Precision::fast}) {
        EXPECT_EQ(compile(text, precision).evaluate(Floats{5}, Floats{4})[0].to_vector<float>(),
                  (Floats{1, -1, 20, -20, 12.5, -12.5, 9, -9, 21, -21, -5, -4, 1, -1, 5, -127}));
    }
}

TEST(MathEdges, FmaRoundsOnce) {
    const float a = 1 + 0x1p-12F;
    EXPECT_EQ(run<float>("fma(a, a, c)", Floats{a}, Floats{-1 - 0x1p-11F}), Floats{0x1p-24F});
}

}  // namespace
}  // namespace fw::test
