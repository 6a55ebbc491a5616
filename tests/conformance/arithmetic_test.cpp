// One meaning on every device: integers, conversions, and the narrow types.
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "harness/harness.h"
#include "support/dtype.h"

namespace fw::test {
namespace {

template <class T>
class Integers : public testing::Test {
protected:
    void SetUp() override { SKIP_WITHOUT(dtype_of<T>()); }

    static constexpr T lowest = std::numeric_limits<T>::min();
    static constexpr T highest = std::numeric_limits<T>::max();
    static constexpr T width = 8 * sizeof(T);
    static constexpr T all_ones = static_cast<T>(-1);

    static std::vector<T> compute(std::string_view expression, const std::vector<T>& a,
                                  const std::vector<T>& b) {
        return run<T>(fmt::format("{0} f({0} a, {0} b) {{ return {1}; }}", name_of(dtype_of<T>()),
                                  expression),
                      a, b);
    }

    template <class Real>
    static std::vector<T> from(const std::vector<Real>& x) {
        return run<T>(fmt::format("{0} f({1} x) {{ return {0}(x); }}", name_of(dtype_of<T>()),
                                  name_of(dtype_of<Real>())),
                      x);
    }
};

using IntegerTypes = testing::Types<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Integers, IntegerTypes, );

TYPED_TEST(Integers, OverflowWraps) {
    using Self = TestFixture;
    using Values = std::vector<TypeParam>;
    EXPECT_EQ(Self::compute("a + b", {Self::highest}, {1}), Values{Self::lowest});
    EXPECT_EQ(Self::compute("a * b", {Self::highest}, {Self::highest}), Values{1});
    EXPECT_EQ(Self::compute("abs(a) + -b", {Self::lowest, 0}, {0, Self::lowest}),
              Values(2, Self::lowest));
    // A C compiler would take this for always true.
    EXPECT_EQ(Self::compute("a + 1 > a", {Self::highest, 1}, {0, 0}), (Values{0, 1}));
}

TYPED_TEST(Integers, DivisionTruncatesAndNeverTraps) {
    using Self = TestFixture;
    using T = TypeParam;
    const std::vector<TypeParam> edges{
        0, 1, 3, 7, T(-1), T(-3), T(-7), Self::lowest, Self::highest, Self::highest - 1};
    std::vector<TypeParam> a, b, quotients, remainders;
    for (const T x : edges) {
        for (const T y : edges) {
            const bool overflows = std::is_signed_v<T> && x == Self::lowest && y == Self::all_ones;
            a.push_back(x);
            b.push_back(y);
            quotients.push_back(y == 0 ? 0 : (overflows ? x : x / y));
            remainders.push_back(y == 0 || overflows ? 0 : x % y);
        }
    }
    EXPECT_EQ(Self::compute("a / b", a, b), quotients);
    EXPECT_EQ(Self::compute("a % b", a, b), remainders);
}

TYPED_TEST(Integers, LongShiftsLeaveNothing) {
    using Self = TestFixture;
    using Values = std::vector<TypeParam>;
    const Values counts{1, Self::width, Self::width + 1, Self::all_ones};
    EXPECT_EQ(Self::compute("a << b", Values(4, 5), counts), (Values{10, 0, 0, 0}));
    EXPECT_EQ(Self::compute("a >> b", Values(4, 5), counts), (Values{2, 0, 0, 0}));
    const TypeParam filled = std::is_signed_v<TypeParam> ? Self::all_ones : 0;
    EXPECT_EQ(Self::compute("a >> b", Values(4, Self::all_ones), counts),
              (Values{Self::all_ones >> 1, filled, filled, filled}));
}

TYPED_TEST(Integers, FloatsTruncateAndSaturate) {
    using Self = TestFixture;
    const auto minus_two = static_cast<TypeParam>(std::is_signed_v<TypeParam> ? -2 : 0);
    const std::vector<TypeParam> expected{
        0, Self::highest, Self::lowest, Self::highest, Self::highest, 2, minus_two, 0};
    const Doubles x{
        NAN, INFINITY, -INFINITY, 1e30, std::ldexp(1, std::numeric_limits<TypeParam>::digits),
        2.9, -2.9,     -0.5};
    EXPECT_EQ(Self::from(Floats(x.begin(), x.end())), expected);
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(Self::from(x), expected);
}

TEST(Arithmetic, ConstantsFollowTheSameRules) {
    const std::string text = R"(void f(out int r[8]) {
        r = int[](-7 % 3, 5 / 0, -2147483648 / -1, 1 << 32, int(NAN), int(INFINITY), int(3e9), -8 >> 40);
    })";
    EXPECT_EQ(run<int>(text), (Ints{-1, 0, INT32_MIN, 0, 0, INT32_MAX, INT32_MAX, -1}));
}

TEST(Arithmetic, ALongShiftCountKeepsItsHighBits) {
    SKIP_WITHOUT(DType::int64);
    EXPECT_EQ(
        run<int>("int f(int a, long n) { return a << n; }", Ints{1, 1}, Longs{(1LL << 32) + 1, 3}),
        (Ints{0, 8}));
}

TEST(Arithmetic, AWidenedIntegerComparesWithAConstant) {
    SKIP_WITHOUT(DType::int64);
    EXPECT_EQ(run<bool>("bvec4 f(int x) { long y = x; return bvec4(y < 0, y <= 255, y < "
                        "5000000000, -5000000000 >= y); }",
                        Ints{-2, 256}),
              (Bools{true, true, true, false, false, false, true, false}));
}

TEST(Arithmetic, NanWinsMinAndMaxButNotFminAndFmax) {
    const Floats a{NAN, 1, 1, 3};
    const Floats b{2, NAN, 2, 2};
    EXPECT_TRUE(identical(run<float>("min(a, b)", a, b), {NAN, NAN, 1, 2}));
    EXPECT_TRUE(identical(run<float>("max(a, b)", a, b), {NAN, NAN, 2, 3}));
    EXPECT_TRUE(identical(run<float>("clip(a, 2, 2.5)", a), {NAN, 2, 2, 2.5}));
    EXPECT_TRUE(identical(run<float>("max(0, a)", a), {NAN, 1, 1, 3}));
    EXPECT_TRUE(identical(run<float>("fmin(a, b)", a, b), {2, 1, 1, 2}));
    EXPECT_TRUE(identical(run<float>("fmax(a, b)", a, b), {2, 1, 2, 3}));
    EXPECT_TRUE(identical(run<float>("where(1 < b, 1, b)", b), {1, NAN, 1, 1}));
}

TEST(Arithmetic, EachFormRoundsAsItsUsersExpect) {
    const Floats ties{0.5, 1.5, 2.5, -2.5};
    EXPECT_EQ(run<float>("float f(float x) { return round(x); }", ties), (Floats{1, 2, 3, -3}));
    EXPECT_EQ(run<float>("float f(float x) { return roundEven(x); }", ties), (Floats{0, 2, 2, -2}));
    EXPECT_EQ(run<float>("round(x)", ties), (Floats{0, 2, 2, -2}));
}

template <class T>
void check_stored_as() {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> edges{Limits::min(), 0, 1, Limits::max(), 100};
    EXPECT_EQ(run<int>("int f(int x) { return x; }", edges), Ints(edges.begin(), edges.end()));
    EXPECT_EQ(run<float>("x + float32(0.5)", edges)[3], Limits::max() + 0.5F);

    std::vector<T> stored(5);
    compile(fmt::format("{}(x)", name_of(dtype_of<T>())))(Floats{-1e9, NAN, 1.9F, 1e9, 100},
                                                          stored);
    EXPECT_EQ(stored, edges);
    compile(fmt::format("void f(inout {} x) {{ x += 1; }}", name_of(dtype_of<T>())))(stored);
    EXPECT_EQ(stored[3], Limits::min());
}

TEST(Storage, NarrowIntegersWidenOnLoadAndNarrowOnStore) {
    check_stored_as<std::int8_t>();
    check_stored_as<std::uint8_t>();
    check_stored_as<std::int16_t>();
    check_stored_as<std::uint16_t>();
}

TEST(Storage, ParametersMayHaveNarrowTypes) {
    using Bytes = std::vector<std::uint8_t>;
    EXPECT_EQ(run<std::uint8_t>("uint8 f(uint8 a, int8 b) { return a + b; }", Bytes{250, 3}, 10),
              (Bytes{4, 13}));
    EXPECT_EQ(run<int>("int f(int8 a) { return a; }", -5), Ints{-5});
}

TEST(Storage, WideArraysServeNarrowParametersOnEveryDevice) {
    Doubles out(2);
    Longs counts{5, 6};
    compile("void f(float x, inout int n, out float y) { y = x / 2 + n--; }")(Doubles{1, 3}, counts,
                                                                              out);
    EXPECT_EQ(out, (Doubles{5.5, 7.5}));
    EXPECT_EQ(counts, (Longs{4, 5}));
}

TEST(Arithmetic, BitsAreMergedUnderACondition) {
    const std::vector<unsigned> a{0x12345678, 7};
    const std::vector<unsigned> b{0x87654321, 9};
    const auto merged = compile(R"(void f(uint a, uint b, out uint p, out uint q) {
        p = a > 9u ? a & 0x7fffffffu | b & 0x80000000u : b;
        q = a > 9u ? a & 0x0000ffffu | b & 0xffff0000u : a;
    })")
                            .evaluate(a, b);
    EXPECT_EQ(merged[0].to_vector<unsigned>(), (std::vector<unsigned>{0x92345678, 9}));
    EXPECT_EQ(merged[1].to_vector<unsigned>(), (std::vector<unsigned>{0x87655678, 7}));
}

TEST(Storage, AMissingTypeIsRefusedWithTheWayOut) {
    if (features().has_float64 && features().has_int64) GTEST_SKIP() << "the device has every type";
    EXPECT_TRUE(
        fails(ErrorKind::device, "dtype float32", [] { run<double>("x + 1", Doubles{1}); }));
    if (features().has_int64) return;
    EXPECT_TRUE(fails(ErrorKind::device, "has no int64",
                      [] { run<int>("int f(long x) { return x >> 40; }", 1); }));
}

TEST(Storage, BoolsAreBytes) {
    const std::array<std::uint8_t, 3> bytes{0, 1, 2};
    const Array mask = Array::view(bytes.data(), DType::boolean, {3});
    EXPECT_EQ(run<bool>("bool f(bool b, bool c) { return b == c; }", mask, true),
              (Bools{false, true, true}));
    EXPECT_EQ(run<std::int64_t>("m * 2", mask), (Longs{0, 2, 2}));
}

TEST(Storage, EveryHalfConvertsBothWays) {
    std::vector<std::uint16_t> halves = counting<std::uint16_t>(65536);
    const Floats floats = run<float>("x", Array::view(halves.data(), DType::float16, {65536}));
    Floats expected;
    for (const std::uint16_t half : halves) expected.push_back(half_to_float(half));
    EXPECT_TRUE(identical(floats, expected));

    // Just below, at and just above each tie, where rounding twice would go wrong.
    Doubles near_ties{INFINITY, 1e30, 65519.99, 65520, -1e-30};
    for (std::size_t i = 0; i < 0x7bff; i += 7) {
        const double tie = (double{expected[i]} + expected[i + 1]) / 2;
        near_ties.insert(near_ties.end(), {tie * (1 - 1e-12), tie, -tie * (1 + 1e-12)});
    }
    std::vector<std::uint16_t> rounded;
    for (const double value : near_ties) rounded.push_back(to_half(value));
    halves.resize(rounded.size());
    const Floats ties(near_ties.begin(), near_ties.end());
    compile("float16(x)")(ties, Array::view(halves.data(), DType::float16, {std::ssize(halves)}));
    for (std::size_t i = 0; i < ties.size(); ++i) ASSERT_EQ(halves[i], to_half(ties[i]));
    SKIP_WITHOUT(DType::float64);
    compile("float16(x)")(near_ties,
                          Array::view(halves.data(), DType::float16, {std::ssize(halves)}));
    EXPECT_EQ(halves, rounded);
}

TEST(Storage, WideIntegersBecomeFloatsWithOneRounding) {
    SKIP_WITHOUT(DType::int64);
    const std::vector<std::uint64_t> big{UINT64_MAX, (1ULL << 63) + (1ULL << 39) + 1, 3};
    EXPECT_EQ(run<float>("float f(ulong x) { return x; }", big), Floats(big.begin(), big.end()));

    const Longs mixed{INT64_MIN, -(1LL << 62) - (1LL << 38) - 1, (1LL << 54) + (1LL << 30) + 1, -5};
    EXPECT_EQ(run<float>("float f(long x) { return x; }", mixed),
              Floats(mixed.begin(), mixed.end()));
    EXPECT_EQ(run<float>("float f(uint x) { return x; }", std::vector<std::uint32_t>{UINT32_MAX}),
              Floats{0x1p32F});
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(run<double>("x * 1.0", big), Doubles(big.begin(), big.end()));
}

}  // namespace
}  // namespace fw::test
