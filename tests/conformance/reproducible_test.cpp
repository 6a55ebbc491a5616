#include <fmt/format.h>
#include <bit>
#include <cmath>
#include "harness/awkward_floats.h"
#include "harness/exact_math.h"
#include "harness/harness.h"
#include "harness/matrices.h"
#include "harness/random_program.h"
#include "support/process.h"

namespace fw::test {
namespace {

template <class T>
auto raw_bits(T x) {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(x);
}

template <class T>
T with_the_one_nan(T x) {
    return std::isnan(x) ? std::numeric_limits<T>::quiet_NaN() : x;
}

template <class T>
constexpr const char* real_name = sizeof(T) == 4 ? "float" : "double";

std::vector<std::uint8_t> bytes_of(const Array& array) {
    std::vector<std::uint8_t> bytes(array.size() * size_of(array.dtype()));
    array.download(Array::view(bytes.data(), array.dtype(), array.shape()));
    return bytes;
}

testing::AssertionResult same_bytes(const Array& got, const Array& expected) {
    const auto ours = bytes_of(got);
    const auto theirs = bytes_of(expected);
    if (ours == theirs) return testing::AssertionSuccess();
    const auto place =
        (std::ranges::mismatch(ours, theirs).in1 - ours.begin()) / size_of(got.dtype());
    return testing::AssertionFailure() << "element " << place << " differs";
}

testing::AssertionResult agrees_with_reference(const std::string& text,
                                               std::initializer_list<Arg> args) {
    const auto on = [&](const std::string& id) {
        return Kernel(text, {.device = id, .precision = Precision::reproducible})
            .evaluate_list(args);
    };
    const std::vector<Array> got = on(device_id());
    const std::vector<Array> expected = on("reference");
    for (std::size_t i = 0; i < got.size(); ++i) {
        if (auto result = same_bytes(got[i], expected[i]); !result)
            return result << " in output " << i << " of\n" << text;
    }
    return testing::AssertionSuccess();
}

template <class T>
void expect_ieee(std::string_view expression, T (*truth)(T, T, T)) {
    const std::size_t count = 10 * math_sample_count();
    const std::vector<T> a = awkward_floats<T>(count, 1);
    std::vector<T> b = awkward_floats<T>(count, 2);
    std::vector<T> c = awkward_floats<T>(count, 3);
    // Sums that nearly cancel.
    for (std::size_t i = 0; i < count; i += 8) {
        b[i] = std::nextafter(-a[i], c[i]);
        c[i + 1] = -a[i + 1] * b[i + 1];
        c[i + 2] = std::nextafter(-a[i + 2] * b[i + 2], c[i + 2]);
    }
    const std::string text =
        fmt::format("{0} f({0} a, {0} b, {0} c) {{ return {1}; }}", real_name<T>, expression);
    const std::vector<T> got =
        compile(text, Precision::reproducible).evaluate(a, b, c)[0].template to_vector<T>();
    for (std::size_t i = 0; i < count; ++i) {
        const T expected = with_the_one_nan(truth(a[i], b[i], c[i]));
        ASSERT_EQ(raw_bits(got[i]), raw_bits(expected))
            << fmt::format("{} of {:a}, {:a}, {:a} is {:a}, not {:a}", expression, a[i], b[i], c[i],
                           got[i], expected);
    }
}

template <class T>
class ReproducibleReals : public testing::Test {
    void SetUp() override { SKIP_WITHOUT(dtype_of<T>()); }
};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(ReproducibleReals, Reals);

TYPED_TEST(ReproducibleReals, ArithmeticIsTheHostsOwn) {
    using std::abs, std::ceil, std::floor, std::fma, std::rint, std::sqrt, std::trunc;
    using T = TypeParam;
#define EXPECT_IEEE(...)                                                                       \
    expect_ieee<T>(#__VA_ARGS__,                                                               \
                   []([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) -> T { \
                       return __VA_ARGS__;                                                     \
                   })
    EXPECT_IEEE(a + b);
    EXPECT_IEEE(-a - abs(b));
    EXPECT_IEEE(a * b);
    EXPECT_IEEE(a * b + c);
    EXPECT_IEEE(a / b);
    EXPECT_IEEE(a / 3 + b / 4);
    EXPECT_IEEE(sqrt(a));
    EXPECT_IEEE(1 / sqrt(a));
    EXPECT_IEEE(fma(a, b, c));
    EXPECT_IEEE((a < b) + 2 * (a <= -b) + 4 * (a == c) + 8 * (a != 0) + 16 * (b > 1));
    EXPECT_IEEE(a < b ? a : c);
    EXPECT_IEEE(c > 0 ? floor(a) : ceil(a));
    EXPECT_IEEE(c > 0 ? trunc(a) : rint(a));
    EXPECT_IEEE(float(a));
    expect_ieee<T>("min(a, b)", [](T a, T b, T) { return b < a || std::isnan(b) ? b : a; });
    expect_ieee<T>("copysign(a, b)",
                   [](T a, T b, T) { return std::copysign(a, with_the_one_nan(b)); });
    if (features().has_float64) EXPECT_IEEE(double(a) * double(b) * 3);
}

TEST(Reproducible, InverseRootsOfEveryMantissa) {
    if (!device_id().starts_with("cuda") && device_id() != "cpu")
        GTEST_SKIP() << "the device has no short cut to them";
    const Kernel kernel(
        "float f(int first) { return 1 / sqrt(intBitsToFloat(first + int(index()))); }",
        {.device = device_id(), .precision = Precision::reproducible});
    // Around 1, and at both ends of the short cut's range.
    for (const float lowest : {1.0F, 0x1p-92F, 0x1p126F}) {
        const int first = std::bit_cast<int>(lowest);
        const Floats got = kernel.evaluate(first, Over{{1 << 24}})[0].to_vector<float>();
        int wrong = 0;
        for (int i = 0; i < 1 << 24; ++i)
            wrong += got[i] != 1 / std::sqrt(std::bit_cast<float>(first + i)) ? 1 : 0;
        EXPECT_EQ(wrong, 0) << lowest;
    }
}

TEST(Reproducible, InverseRootsInALoopAreRightForRareOperands) {
    const Floats x = awkward_floats<float>(4096, 6);
    for (const char* step : {"y = 1 / sqrt(x); x *= 0x1p-20f;", "if (i == n - 2) y = 1 / sqrt(x);",
                             "float r = 1 / sqrt(x); y = r > y ? r : y; x *= 0x1p-20f;"}) {
        // The elements leave the loop together, or each in its own time.
        for (const char* trips : {"n", "int(index() % 7)"}) {
            EXPECT_TRUE(agrees_with_reference(
                fmt::format("float f(float x, int n) {{ float y = 0; int trips = {}; "
                            "for (int i = 0; i < trips; i++) {{ {} }} return y; }}",
                            trips, step),
                {x, 5}));
        }
    }
}

TYPED_TEST(ReproducibleReals, FunctionsAreTheReferences) {
    using T = TypeParam;
    for (const MathFunction& function : math_functions()) {
        const MathSamples samples = math_samples<T>(function, math_sample_count() / 2);
        std::vector<T> x = awkward_floats<T>(math_sample_count() / 2, 4);
        std::vector<T> y = awkward_floats<T>(x.size(), 5);
        x.insert(x.end(), samples.x.begin(), samples.x.end());
        y.insert(y.end(), samples.y.begin(), samples.y.end());
        EXPECT_TRUE(agrees_with_reference(function.kernel(dtype_of<T>()), {x, y}));
    }
}

TEST(Reproducible, TheThreeWorkloads) {
    const Floats x = Kernel("10 * random_uniform(1, 0)", {.device = "cpu", .dtype = DType::float32})
                         .evaluate(Over{{3000}})[0]
                         .to_vector<float>();
    EXPECT_TRUE(agrees_with_reference("3.4*x + 10.2", {x}));
    EXPECT_TRUE(agrees_with_reference("2*exp(-3*x) * (sin(0.4*x) + cos(-1.7*x)) + 3.7", {x}));
    const std::string orbit =
        R"(void orbit(float angle, float x0, float y0, int steps, out float x, out float y) {
        float vx = cos(angle), vy = sin(angle);
        x = x0; y = y0;
        for (int i = 0; i < steps; i++) {
            float l = 1.0f / sqrtf(x*x + y*y), ax = -x*l*l*l, ay = -y*l*l*l;
            x += vx*0.1f;  y += vy*0.1f;
            vx += ax*0.1f; vy += ay*0.1f;
        }
    })";
    EXPECT_TRUE(agrees_with_reference(orbit, {x, 123, 456, 100}));
    EXPECT_TRUE(agrees_with_reference(orbit, {x, 1, 0, 100}));
}

TEST(Reproducible, ThereIsOneNan) {
    const Floats odd{std::bit_cast<float>(0xffc12345), std::bit_cast<float>(0x7f800001), INFINITY};
    const auto results = compile(
                             "void f(float x, out float y, out uint bits, out float16 half) { y = "
                             "x - x; bits = floatBitsToUint(-y); half = -y; }",
                             Precision::reproducible)
                             .evaluate(odd);
    for (const float y : results[0].to_vector<float>()) EXPECT_EQ(raw_bits(y), 0x7fc00000);
    EXPECT_EQ(results[1].to_vector<unsigned>(), std::vector<unsigned>(3, 0x7fc00000));
    EXPECT_EQ(bytes_of(results[2]), (std::vector<std::uint8_t>{0, 0x7e, 0, 0x7e, 0, 0x7e}));
    EXPECT_TRUE(agrees_with_reference("float16(x * 1e-4)", {awkward_floats<float>(5000, 6)}));
}

Floats noisy(std::size_t count) {
    return Kernel("random_normal(2, 0) * exp(4 * random_normal(3, 0))",
                  {.device = "cpu", .dtype = DType::float32})
        .evaluate(Over{{static_cast<std::int64_t>(count)}})[0]
        .to_vector<float>();
}

TEST(Reproducible, RandomNumbersAndReductions) {
    EXPECT_TRUE(agrees_with_reference("float f(int seed) { return random_normal(seed, 1); }",
                                      {7, Over{{4000}}}));
    const Floats values = noisy(70UL * 2100);
    const Array x = Array::view(values.data(), {70, 2100});
    for (const char* text :
         {"sum(x)", "sum(x * 1e-38, axis=0)", "std(x, axis=1)", "max(x * 0)",
          "_e = exp(x - max(x, axis=-1, keepdims=True)); p = _e / sum(_e, axis=-1, keepdims=True)"})
        EXPECT_TRUE(agrees_with_reference(text, {x}));
    EXPECT_TRUE(agrees_with_reference("mean(x)", {values}));
}

TEST(Reproducible, ASumDependsOnNeitherLayoutNorLimits) {
    const Floats values = noisy(90UL * 300);
    const Array turned = Array::view(values.data(), {300, 90}).transposed();
    const Kernel sum = compile("sum(x)", Precision::reproducible);
    const Array expected = sum.evaluate(device().upload(turned))[0];
    EXPECT_TRUE(same_bytes(sum.evaluate(turned)[0], expected));
    const TestLimits limits;
    limits->most_elements = 50;
    limits->sweeps = {};
    EXPECT_TRUE(same_bytes(sum.evaluate(turned)[0], expected));
}

TEST(Reproducible, RefusesAtomicsOnFloats) {
    if (!features().can_scatter) GTEST_SKIP() << "the device cannot scatter";
    Floats sums(1);
    const Kernel kernel = compile("void f(float x, inout float sums[]) { atomicAdd(sums[0], x); }",
                                  Precision::reproducible);
    EXPECT_TRUE(
        fails(ErrorKind::argument, "no atomics on floats", [&] { kernel(Floats{1}, sums); }));
}

TEST(Reproducible, AProductIsThePlainLoop) {
    constexpr std::int64_t m = 27;
    constexpr std::int64_t k = 401;
    constexpr std::int64_t n = 35;
    Floats a = noisy(m * k);
    const Floats b = noisy(k * n);
    for (std::int64_t p = 0; p < k; ++p) a[p] *= 1e-42F;
    a[k] = -NAN;
    Floats expected = noisy(m * n);
    const Floats before = expected;
    for (std::int64_t i = 0; i < m * n; ++i) {
        float sum = 0;
        for (std::int64_t p = 0; p < k; ++p) sum += a[i / n * k + p] * b[p * n + i % n];
        expected[i] = with_the_one_nan(0.3F * sum + 1e-40F * expected[i]);
    }
    for (const Method method : {Method::automatic, Method::naive}) {
        Floats c = before;
        const Array output = Array::view(c.data(), {m, n});
        matmul(Array::view(a.data(), {m, k}), Array::view(b.data(), {k, n}), output,
               {.device = device_id(),
                .precision = Precision::reproducible,
                .method = method,
                .alpha = 0.3,
                .beta = 1e-40});
        EXPECT_TRUE(same_bytes(output, Array::view(expected.data(), {m, n})));
    }
    const Array one = Dense::filled({1, 1}, 1).on(device());
    EXPECT_TRUE(fails(ErrorKind::argument, "not reproducible", [&] {
        matmul(one, one, {.precision = Precision::reproducible, .method = Method::transposed});
    }));
}

TEST(Drivers, FoldNothingThatTheyMayNot) {
    EXPECT_TRUE(identical(run<float>("float f(float x) { return -step(x, 0.5); }", Floats{0, 1}),
                          Floats{-1, -0.0F}));
    EXPECT_TRUE(
        identical(run<float>("float f(float x) { return -2.0 * float(x > 0.5); }", Floats{0, 1}),
                  Floats{-0.0F, -2}));
    EXPECT_EQ(run<int>("int f(float x) { return int(-7.0 < abs(x)) + int(abs(x) >= 0.0) + "
                       "int(-abs(x) < 1.0); }",
                       Floats{1, NAN}),
              (Ints{3, 0}));
    EXPECT_EQ(run<int>("int f(float x) { return int(-1.0 < x * x) + int(-1.0 < sqrt(x)) + int(-1.0 "
                       "< exp2(x)); }",
                       Floats{1, NAN}),
              (Ints{3, 0}));
    EXPECT_EQ(run<int>("int f(int i) { return int(float(i)); }", Ints{16777217}), Ints{16777216});
}

TEST(Drivers, KeepTheResultsOfAnElementThatLeavesALoopFirst) {
    const std::string text =
        "int f(int i, const int t[]) { int v; do { v = t[i]; i++; } while (v < 30); return v + 1; "
        "}";
    EXPECT_EQ(run<int>(text, Ints{0, 1, 2, 3}, Ints{10, 40, 20, 50}), (Ints{41, 41, 51, 51}));
}

class ReproducibleProgram : public testing::TestWithParam<std::uint32_t> {};

TEST_P(ReproducibleProgram, HasTheReferencesBytes) {
    const RandomInputs in(GetParam(), 150);
    Floats x = awkward_floats<float>(150, GetParam());
    Floats y = awkward_floats<float>(150, ~GetParam());
    for (std::size_t i = 0; i < x.size(); i += 2) {
        x[i] = in.f0[i] / 7;
        y[i] = in.f1[i] / 3;
    }
    EXPECT_TRUE(agrees_with_reference(random_program_that_rounds(GetParam()),
                                      {in.i0, in.i1, in.u0, x, y, in.n}));
}

class ReproducibleStructProgram : public ReproducibleProgram {};

TEST_P(ReproducibleStructProgram, HasTheReferencesBytes) {
    const RandomInputs in(GetParam(), 150);
    Floats x = in.f0;
    for (float& value : x) value /= 7;
    EXPECT_TRUE(agrees_with_reference(random_program_with_structs(GetParam(), true),
                                      {in.i0, in.i1, in.u0, x, in.f1, in.n}));
}

INSTANTIATE_TEST_SUITE_P(Seeds, ReproducibleStructProgram, seeds_from(1000, 6));
INSTANTIATE_TEST_SUITE_P(Seeds, ReproducibleProgram, seeds_from(1000, 6));
// Lowering removes the last use of an index from the first. Drivers miscompiled the rest.
INSTANTIATE_TEST_SUITE_P(Found, ReproducibleProgram,
                         testing::Values(1201, 1088, 1102, 1399, 1470, 1528, 1739, 1778, 1787,
                                         1820));

}  // namespace

}  // namespace fw::test
