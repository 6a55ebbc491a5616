#include <cmath>

#include "harness/harness.h"

namespace fw::test {
namespace {

float value_of(const std::string& formula) {
    return run<float>("zero + (" + formula + ")", Floats{0}).at(0);
}

TEST(Formula, HasPythonsPrecedence) {
    EXPECT_EQ(value_of("1/2 + 2*3**2"), 18.5);
    EXPECT_EQ(value_of("-2**2 + 2**-1 + 2**3**2"), 508.5);
    EXPECT_EQ(value_of("10 - 4 - 3 + 1_000 + 010"), 1013);
    EXPECT_EQ(run<float>("-x**2 if x > 1 and not x > 2 else 7", Floats{1, 2, 3}),
              (Floats{7, -4, 7}));
}

TEST(Formula, RemainderAndFloorDivisionArePythons) {
    const Floats a{7, -7, 7, -7, 1, 6, 1};
    const Floats b{3, 3, -3, -3, 0.1F, -3, 0};
    EXPECT_TRUE(
        identical(run<float>("a % b", a, b), {1, 2, -2, -1, std::fmod(1.0F, 0.1F), -0.0F, NAN}));
    EXPECT_TRUE(identical(run<float>("a // b", a, b), {2, -3, -3, 2, 9, -2, INFINITY}));
}

TEST(Formula, ComparisonsChainAndGiveBools) {
    const Floats x{0, 1, 2, 3, NAN};
    EXPECT_EQ(run<bool>("0 < x <= 2", x), (Bools{false, true, true, false, false}));
    EXPECT_EQ(run<bool>("~(x > 0) | (x == 3) & (x != 1)", x),
              (Bools{true, false, false, true, true}));
    EXPECT_EQ(run<std::int64_t>("(x > 1) + (x > 2)", x), (Longs{0, 0, 1, 2, 0}));
}

TEST(Formula, TakesBoolArrays) {
    const std::array mask{true, true, false};
    EXPECT_EQ(run<float>("where(m & (x > 1), x, -1)", mask, Floats{1, 2, 3}), (Floats{-1, 2, -1}));
    EXPECT_TRUE(fails(ErrorKind::kernel, "needs bools", [] { run<bool>("~m", Floats{1}); }));
}

TEST(Formula, NamesSortThemselvesIntoInputsAndOutputs) {
    const Kernel kernel =
        compile("_t = b + a  # scratch\n sum = _t * (\n 2); a = a + 1; a += max; sum + 1");
    EXPECT_EQ(kernel.inputs(), (std::vector<std::string>{"b", "a", "max"}));
    EXPECT_EQ(kernel.outputs(), (std::vector<std::string>{"sum", "a", "result"}));
    const auto results = kernel.evaluate(Floats{1}, Floats{2}, 10);
    EXPECT_EQ(results[0].to_vector<float>(), Floats{6});
    EXPECT_EQ(results[1].to_vector<float>(), Floats{13});
    EXPECT_EQ(results[2].to_vector<float>(), Floats{7});
    EXPECT_EQ(run<float>("f(x, y) = y - np.sqrt(x)", Floats{4}, 10), Floats{8});
}

TEST(Formula, TheArraysDecideItsType) {
    const Kernel kernel = compile("a * b");
    const auto type = [&](const Arg& a, const Arg& b) { return kernel.evaluate(a, b)[0].dtype(); };
    EXPECT_EQ(type(Floats{1}, 2.0), DType::float32);
    EXPECT_EQ(type(std::vector<std::int16_t>{1}, Floats{1}), DType::float32);
    const Kernel narrow("x / 4", {.device = device_id(), .dtype = DType::float32});
    EXPECT_EQ(narrow.evaluate(Doubles{1})[0].to_vector<float>(), Floats{0.25});
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(type(Ints{1}, Floats{1}), DType::float64);
    EXPECT_EQ(type(Doubles{1}, 2), DType::float64);
    EXPECT_EQ(type(1.0F, 2.0F), DType::float64);
}

TEST(Formula, LiteralsStayDoubleUntilTheyMeetAnArray) {
    EXPECT_EQ(run<float>("x * (1e-50 * 1e50)", Floats{3}), Floats{3});
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(run<double>("x * 0.1", Doubles{1}), Doubles{0.1});
}

TEST(Formula, CastsSaturateAndSetTheOutputsType) {
    using Bytes = std::vector<std::uint8_t>;
    const Floats x{-5, 3.9F, 300, NAN};
    EXPECT_EQ(run<std::uint8_t>("uint8(x)", x), (Bytes{0, 3, 255, 0}));
    EXPECT_EQ(run<std::uint8_t>("uint8(int32(x))", x), (Bytes{0, 3, 255, 0}));
    EXPECT_EQ(run<std::uint8_t>("where(x > 0, uint8(x), 9)", x), (Bytes{9, 3, 255, 9}));
    EXPECT_EQ(run<float>("uint8(x) / float32(2)", x), (Floats{0, 1.5, 127.5, 0}));
    const std::vector<std::uint16_t> nir{300, 0, 100};
    const std::vector<std::uint16_t> red{100, 0, 300};
    EXPECT_EQ(run<std::uint8_t>("_v = float32(nir - red) / (nir + red); "
                                "ndvi = uint8(where((nir > 0) & (red > 0), 127*_v + 128, 0))",
                                nir, red),
              (Bytes{191, 0, 64}));
}

TEST(Formula, CastsBetweenIntegersNeedNoFloat) {
    const Floats x{-3e9F, -200, 7, 40000, 3e9F};
    EXPECT_EQ(run<std::uint32_t>("uint32(int32(x))", x),
              (std::vector<std::uint32_t>{0, 0, 7, 40000, INT32_MAX}));
    EXPECT_EQ(run<int>("int32(uint32(x))", x), (Ints{0, 0, 7, 40000, INT32_MAX}));
    EXPECT_EQ(run<int>("int32(int8(int16(x)))", x), (Ints{-128, -128, 7, 127, 127}));
    EXPECT_EQ(run<int>("int32(int16(uint16(x)))", x), (Ints{0, 0, 7, 32767, 32767}));
    if (!features().has_int64) return;
    EXPECT_EQ(run<int>("int32(int64(x))", x), (Ints{INT32_MIN, -200, 7, 40000, INT32_MAX}));
    // No float holds the largest int64.
    EXPECT_EQ(run<std::uint64_t>("uint64(int64(x))", Floats{-1, 1e19F}),
              (std::vector<std::uint64_t>{0, INT64_MAX}));
    EXPECT_EQ(run<std::int64_t>("int64(uint64(x))", Floats{1e19F}),
              std::vector<std::int64_t>{INT64_MAX});
}

TEST(Formula, HasNumPysFunctions) {
    const Floats x{-2, 0, 4, NAN};
    EXPECT_TRUE(
        identical(run<float>("sign(x) + heaviside(x, 0.5) + square(x)", x), {3, 0.5, 18, NAN}));
    EXPECT_EQ(run<bool>("logical_xor(isfinite(x), signbit(x) & (x < 0))", x),
              (Bools{false, true, true, false}));
    EXPECT_NEAR(run<float>("logaddexp(x, x) + sinc(x) + degrees(pi)", Floats{0})[0], 181.693147,
                1e-4);
    EXPECT_EQ(run<float>("logaddexp(x, x)", Floats{-INFINITY}), Floats{-INFINITY});
}

TEST(Formula, DampedAgreesWithTheCLibrary) {
    Floats x(1000);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i) / 100;
    const Floats y = run<float>("y = 2*exp(-3*x) * (sin(0.4*x) + cos(-1.7*x)) + 3.7", x);
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double v = x[i];
        ASSERT_NEAR(y[i], 2 * std::exp(-3 * v) * (std::sin(0.4 * v) + std::cos(-1.7 * v)) + 3.7,
                    2e-6);
    }
}

}  // namespace
}  // namespace fw::test
