// Formulas' integers are exact, their plain numbers are weak, and their products cancel.
#include <cmath>
#include <random>

#include "harness/harness.h"

namespace fw::test {
namespace {

constexpr std::int64_t nanoseconds = 1'700'000'000'000'000'000;

template <class... Args>
DType type_of(const std::string& text, Args&&... args) {
    return compile(text).evaluate(std::forward<Args>(args)...).at(0).dtype();
}

/// Counts and places have 32 bits on a device without int64.
Longs whole_numbers(const Array& array) {
    if (array.dtype() == DType::int64) return array.to_vector<std::int64_t>();
    const Ints narrow = array.to_vector<int>();
    return {narrow.begin(), narrow.end()};
}

TEST(Exact, TimestampsKeepEveryDigit) {
    const Longs x{nanoseconds, nanoseconds + 1};
    if (!features().has_int64) {
        EXPECT_TRUE(fails(ErrorKind::device, "has no int64", [&] { run<bool>("x == 1", x); }));
        return;
    }
    EXPECT_EQ(run<bool>("x == k", x, nanoseconds), (Bools{true, false}));
    EXPECT_EQ(run<std::int64_t>("x - y", x, Longs{nanoseconds, nanoseconds}), (Longs{0, 1}));
    EXPECT_EQ(run<std::int64_t>("argmax(x)", x), Longs{1});
    EXPECT_EQ(run<std::int64_t>("a // 1000000000", Longs{nanoseconds + 999'999'999}),
              Longs{1'700'000'000});
    EXPECT_EQ(run<bool>("a < b", Longs{-1, INT64_MAX}, std::vector<std::uint64_t>{UINT64_MAX, 5}),
              (Bools{true, false}));
}

TEST(Exact, NarrowIntegersNeverWrap) {
    const std::vector<std::uint16_t> a{1, 65535};
    const std::vector<std::uint16_t> b{65535, 65535};
    EXPECT_EQ(run<std::int64_t>("a - b", a, b), (Longs{-65534, 0}));
    EXPECT_EQ(run<std::int64_t>("a * b", a, b), (Longs{65535, 4'294'836'225}));
    EXPECT_EQ(run<std::int64_t>("~a + (a << 3) + (a >> 2)", a), (Longs{6, 475'127}));
    EXPECT_EQ(run<std::uint16_t>("bitwise_xor(a, 3) & minimum(a, 255)", a),
              (std::vector<std::uint16_t>{0, 252}));
    EXPECT_EQ(run<std::int64_t>("sum(x)", std::vector<std::uint8_t>(1'000'001, 255)),
              Longs{255'000'255});
}

TEST(Exact, DivisionFloorsAndByZeroGivesZero) {
    const Ints a{5, -7, 7, -7};
    const Ints b{0, 2, -2, -2};
    EXPECT_EQ(run<std::int64_t>("a // b", a, b), (Longs{0, -4, -4, 3}));
    EXPECT_EQ(run<std::int64_t>("a % b", a, b), (Longs{0, 1, -1, -1}));
    EXPECT_EQ(run<std::int64_t>("a // 4 * 10 + a % 4", a), (Longs{11, -19, 13, -19}));
}

TEST(Exact, WhatFollowsALongDivision) {
    SKIP_WITHOUT(DType::int64);
    const Longs a{8, -8, 9, -9, 13, -13, 6, -6};
    const Longs b(a.size(), 3);
    for (const char* text : {"(a // b) % 2", "(a // b) & 1", "(a // b) & (b > 0)"})
        EXPECT_EQ(run<std::int64_t>(text, a, b), (Longs{0, 1, 1, 1, 0, 1, 0, 0})) << text;
    EXPECT_EQ(
        run<std::int64_t>("long f(long a, long b) { return (a + long(a % b != 0)) % 2; }", a, b),
        (Longs{1, -1, 1, -1, 0, 0, 0, 0}));
}

TEST(Exact, LongDivisionOfEverySize) {
    SKIP_WITHOUT(DType::int64);
    std::mt19937_64 random(1);
    std::vector<std::uint64_t> a, b, quotients;
    for (int i = 0; i < 64 * 64 * 3; ++i) {
        b.push_back(std::max<std::uint64_t>(random() >> i % 64, 1));
        const std::uint64_t any = i % 97 == 0 ? UINT64_MAX : random() >> i / 64 % 64;
        // Multiples of the divisor, and those just short of one, are the hardest.
        a.push_back(i % 3 == 0 ? any : any / b.back() * b.back() - (i % 3 - 1));
        quotients.push_back(a.back() / b.back());
    }
    EXPECT_EQ(run<std::uint64_t>("a // b", a, b), quotients);
    EXPECT_EQ(run<std::int64_t>("long f(long a, long b) { return a / b != 0 ? a / b - 1 : a / b; }",
                                Longs{0, 22272, INT64_MIN, -7}, Longs{-361, -625, 2, INT64_MIN}),
              (Longs{0, -36, INT64_MIN / 2 - 1, 0}));
}

TEST(Exact, LongIdiomsThatDriversGetWrong) {
    SKIP_WITHOUT(DType::int64);
    const Longs a{-7, 0, 6, 129, (std::int64_t{1} << 32) + 1};
    const auto of = [&](const std::string& text) {
        return run<std::int64_t>("long f(long a) { return " + text + "; }", a);
    };
    EXPECT_EQ(of("a * (max(a, -1l) & 1l)"), (Longs{-7, 0, 0, 129, a[4]}));
    EXPECT_EQ(of("abs(long(int8(a)))"), (Longs{7, 0, 6, 127, 1}));
    EXPECT_EQ(of("min(long(int8(a)), -2l)"), (Longs{-7, -2, -2, -127, -2}));
    EXPECT_EQ(of("0l < long(uint16(a)) ? -1l : a"), (Longs{-1, 0, -1, -1, -1}));
    EXPECT_EQ(of("((2l - long(a == 6l)) & 1l) & 1l"), (Longs{0, 0, 1, 0, 0}));
    EXPECT_EQ(of("long(ulong(min(ulong(a), 2ul) == ulong(a)) * ulong(uint(a & 1l)))"),
              (Longs{0, 0, 0, 0, 0}));
    EXPECT_EQ(of("a == 1l ? a & long(a != 2l) : a"), a);
    EXPECT_EQ(of("1l <= a + a ? 2l : min(~a, a - a)"), (Longs{0, -1, 2, 2, 2}));
}

TEST(Exact, TheLowestByteHasAPositiveSize) {
    SKIP_WITHOUT(DType::float64);
    const std::vector<std::int8_t> bytes(8, -128);
    EXPECT_EQ(run<double>("float32(abs(s)) * x", bytes, Doubles(8, 3)), Doubles(8, 384));
}

TEST(Exact, OverflowFailsTheRunWhereItMatters) {
    const auto overflows = [](const std::string& text, const auto&... args) {
        return fails(features().has_int64 ? ErrorKind::run : ErrorKind::device, "overflows", [&] {
            compile(text).evaluate(args...)[0].template to_vector<std::int64_t>();
        });
    };
    const Ints large{3, INT32_MAX};
    EXPECT_TRUE(overflows("x * x * x", large));
    EXPECT_EQ(run<std::int64_t>("where(x < 9, x * x * x, 0)", large), (Longs{27, 0}));
    if (!features().has_int64) {
        EXPECT_TRUE(overflows("sum(x)", large));
        EXPECT_TRUE(overflows("1 * (sum(x) >= 2**31)", large));
        return;
    }
    const Longs ends{INT64_MAX, INT64_MIN};
    for (const char* text : {"x + 1", "x - 1", "-x", "abs(x)", "x // -1", "x * 2", "x << 1", "x**2",
                             "sum(abs(x // 2))+ sum(abs(x // 2))", "sum(maximum(x, 1))",
                             "x + (2**64 - 1)", "max(x * x)"})
        EXPECT_TRUE(overflows(text, ends)) << text;
    EXPECT_EQ(run<std::int64_t>("sum(x)", Longs{INT64_MAX, INT64_MAX, INT64_MIN, -5}),
              Longs{INT64_MAX - 6});
    EXPECT_TRUE(overflows("sum(x)", Longs(100'000, INT64_MAX / 99'999)));
    EXPECT_EQ(run<std::uint64_t>("x * 2 - 1", std::vector<std::uint64_t>{1ULL << 63}),
              std::vector<std::uint64_t>{UINT64_MAX});
}

TEST(Exact, AnOverflowIsNotHiddenByWhatFollowsIt) {
    const Ints x{3, INT32_MAX};
    const int bits = features().has_int64 ? 63 : 31;
    for (const char* form :
         {"x**3 >= 2**{}", "x**3 > 2**{} - 1", "x**3 == 2**80", "x**3 < 2**80", "abs(x)**3 >> {}",
          "abs(x)**3 // 2**{}", "maximum(x**3, 2**{} - 1)", "minimum(-x**3, -2**{})",
          "maximum(x, 1) << 380", "maximum(x, 2) * 2**125", "maximum(x, 2**31 - 1)**5",
          "sum(x**3) >= 2**80"}) {
        const std::string text = fmt::format(fmt::runtime(form), bits);
        EXPECT_TRUE(fails(features().has_int64 ? ErrorKind::run : ErrorKind::device, "overflows",
                          [&] { run<float>("float32(" + text + ")", x); }))
            << text;
    }
    EXPECT_EQ(run<std::int64_t>("(x**3 < 2**80) + (x**3 == 2**80) * 2", Ints{3}), Longs{1});
}

TEST(Exact, ASumOfOverTwoBillionTermsIsCheckedToo) {
    if (device_id() != "cpu" && !device_id().starts_with("cuda"))
        GTEST_SKIP() << "it would take minutes";
    constexpr std::int64_t count = (1LL << 31) + 5;
    EXPECT_EQ(run<std::int64_t>("sum(index())", Over{{count}}), Longs{count * (count / 2)});
}

TEST(Exact, EachOperationHasNumPysType) {
    const std::vector<std::int16_t> shorts{1, 2, 3};
    const Floats x{1, 2, 3};
    EXPECT_EQ(type_of("(a + a) * x", shorts, x), DType::float32);
    EXPECT_EQ(type_of("sqrt(a)", shorts), DType::float32);
    EXPECT_EQ(type_of("float16(x) * 2", x), DType::float32);
    EXPECT_EQ(type_of("x * k", x, 0.1), DType::float32);
    const Kernel forced("a * 0.5 + (a + 1)", {.device = device_id(), .dtype = DType::float32});
    EXPECT_EQ(forced.evaluate(shorts)[0].to_vector<float>(), (Floats{2.5, 4, 5.5}));
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(run<double>("a*0.01 + 1e6", shorts), (Doubles{1000000.01, 1000000.02, 1000000.03}));
    EXPECT_EQ(run<double>("float64(x) + 1e9", x), (Doubles{1000000001, 1000000002, 1000000003}));
    EXPECT_EQ(type_of("x * k", x, Arg::typed(0.1)), DType::float64);
    EXPECT_EQ(run<double>("where(x == -9999.9, 0, x*y)", Floats{-9999.9F, 2}, Doubles{5, 5}),
              (Doubles{0, 10}));
}

TEST(Exact, AProductOfIntegerMatrices) {
    const auto dot = [](const auto& a, const auto& b, double alpha = 1) {
        return matmul(Array::view(a.data(), {1, std::ssize(a)}),
                      Array::view(b.data(), {std::ssize(b), 1}),
                      {.device = device_id(), .precision = Precision::fast, .alpha = alpha});
    };
    const std::vector<std::uint8_t> bytes(1001, 255);
    EXPECT_EQ(dot(bytes, bytes).to_vector<std::int64_t>(), Longs{65'090'025});
    EXPECT_EQ(dot(Longs{1, -2}, Ints{3, 4}, -2).to_vector<std::int64_t>(), Longs{10});

    const Ints square{1, 2, 3, 4};
    const Array a = Array::view(square.data(), {2, 2});
    std::vector<std::int8_t> c{1, 1, 1, 1};
    const MatmulOptions adding{.device = device_id(), .beta = 100};
    matmul(a, a.transposed(), Array::view(c.data(), {2, 2}), adding);
    EXPECT_EQ(c, (std::vector<std::int8_t>{105, 111, 111, 125}));
    EXPECT_TRUE(fails(ErrorKind::run, "cannot hold",
                      [&] { matmul(a, a, Array::view(c.data(), {2, 2}), adding); }));

    SKIP_WITHOUT(DType::int64);
    EXPECT_EQ(dot(Longs{nanoseconds, 1}, Ints{3, 1}).to_vector<std::int64_t>(),
              Longs{3 * nanoseconds + 1});
    EXPECT_TRUE(fails(ErrorKind::run, "overflows int64", [&] {
        dot(Longs{nanoseconds, nanoseconds}, Ints{3, 3}).to_vector<std::int64_t>();
    }));
    const std::vector<std::uint64_t> wrapping{1ULL << 63, 3};
    EXPECT_EQ(dot(wrapping, wrapping).to_vector<std::uint64_t>(), std::vector<std::uint64_t>{9});
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(dot(bytes, bytes, 0.5).to_vector<double>(), Doubles{32'545'012.5});
}

TEST(Weak, NumbersMeetInSixtyFourBitsOnEveryDevice) {
    const Floats zeros(2);
    const Kernel kernel = compile("t - t0 + x");
    // The later calls take the first's plan.
    for (const int seconds : {1, 2, 3, 3, 4}) {
        EXPECT_EQ(
            kernel.evaluate(1700000000.0 + seconds, 1700000000.0, zeros)[0].to_vector<float>(),
            Floats(2, seconds));
    }
    EXPECT_EQ(kernel.evaluate(nanoseconds + 1, nanoseconds, zeros)[0].to_vector<float>(),
              Floats(2, 1));
    EXPECT_EQ(run<float>("x + (2**64 - 1) % 10 + 10**30 / 10**29", zeros), Floats(2, 15));
    EXPECT_EQ(run<float>("x + (1e9 + 1 / size() - 1e9)", zeros), Floats(2, 0.5));
    EXPECT_EQ(run<float>("x + (1e9 + index() / 4 - 1e9)", zeros), (Floats{0, 0.25}));
    EXPECT_EQ(run<float>("sum(x + (t + index() / 4 - t))", zeros, 1e9), Floats{0.25});
    EXPECT_TRUE(
        fails(ErrorKind::run, "overflows", [&] { run<float>("x + k*k", zeros, nanoseconds); }));
}

TEST(Weak, ALargerNumberIsNotTakenForASmallOne) {
    SKIP_WITHOUT(DType::int64);
    const Kernel kernel = compile("x * k");
    const Ints x{INT32_MAX};
    for (int i = 0; i < 4; ++i) kernel.evaluate(x, std::int64_t{2});
    EXPECT_TRUE(fails(ErrorKind::run, "overflows",
                      [&] { kernel.evaluate(x, nanoseconds)[0].to_vector<std::int64_t>(); }));
}

TEST(Weak, IndicesAndSeedsAreNotRounded) {
    constexpr std::int64_t count = (1 << 24) + 4;
    const float zero = 0;
    if (device_id() != "reference" && device_id() != "simulated") {
        const Array x = Array::view(&zero, {count}, {0});
        const Floats parity = run<float>("x + index() % 2", x);
        EXPECT_EQ(Floats(parity.end() - 4, parity.end()), (Floats{0, 1, 0, 1}));
    }
    const Floats x(8);
    const auto streams = compile("a = x + random_uniform(s+1, 0); b = x + random_uniform(s+2, 0)")
                             .evaluate(x, 1'700'000'000);
    EXPECT_NE(streams[0].to_vector<float>(), streams[1].to_vector<float>());
    EXPECT_EQ(streams[1].to_vector<float>(),
              run<float>("x + random_uniform(s, 0)", x, 1700000002.0));
    EXPECT_TRUE(fails(ErrorKind::run, "whole number",
                      [&] { run<float>("x + random_uniform(s, 0)", x, 0.5); }));
}

TEST(Weak, AComparisonTakesTheArraysOwnType) {
    const std::array halves{to_half(0.1), to_half(0.2)};
    const Array x = Array::view(halves.data(), DType::float16, {2});
    EXPECT_EQ(run<bool>("x == 0.1", x), (Bools{true, false}));
    EXPECT_EQ(run<bool>("x == k", x, 0.2), (Bools{false, true}));
    EXPECT_EQ(run<bool>("x > k", std::vector<std::uint8_t>{199, 200}, 200 - 1e-9),
              (Bools{false, true}));
}

TEST(Spellings, MeanWhatTheyDoInNumPyAndPython) {
    const Floats square{1, 4, 2, 8};
    const Array x = Array::view(square.data(), {2, 2});
    EXPECT_EQ(run<float>("np.max(x, 1)", x), (Floats{4, 8}));
    EXPECT_EQ(run<float>("numpy.min(x, (0, 1))", x), Floats{1});
    EXPECT_EQ(run<float>("max(x, 3)", x), (Floats{3, 4, 3, 8}));
    EXPECT_EQ(run<float>("min(x, 3, 5 - x)", x), (Floats{1, 1, 2, -3}));
    EXPECT_EQ(run<float>("np.clip(x, None, 3)", x), (Floats{1, 3, 2, 3}));
    EXPECT_EQ(whole_numbers(compile("np.argmax(x, 0)").evaluate(x)[0]), (Longs{1, 1}));
    EXPECT_EQ(run<float>("x or 5", Floats{2, 0}), (Floats{2, 5}));
    EXPECT_EQ(run<float>("x and 5", Floats{2, 0}), (Floats{5, 0}));
    EXPECT_FLOAT_EQ(run<float>("np.e * e", Floats{0.5})[0], 1.3591409F);
    EXPECT_FLOAT_EQ(compile("pi = x; pi * np.pi").evaluate(Floats{2})[1].to_vector<float>()[0],
                    6.2831855F);
    EXPECT_FLOAT_EQ(run<float>("math.log(x, 2)", Floats{8})[0], 3);
}

TEST(Spellings, SignsAndFlooredQuotientsAreNumPysToTheBit) {
    EXPECT_EQ(run<float>("copysign(1, sign(x))", Floats{-0.0F}), Floats{1});
    EXPECT_EQ(run<float>("a // b", Floats{-638780032.0F}, Floats{102}), Floats{-6262550});
}

TEST(Spellings, ALiteralBesideALongIsADouble) {
    SKIP_WITHOUT(DType::int64);
    EXPECT_EQ(run<std::int64_t>("long f() { return (long)1e18; }"),
              Longs{1'000'000'000'000'000'000});
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(run<std::int64_t>("long f(long t) { return long(t * 1e-9); }",
                                Longs{1'700'000'050'500'000'000}),
              Longs{1'700'000'050});
}

TEST(Fusing, ProductsThatCancelGiveZero) {
    std::mt19937 random(1);
    Floats x(300);
    for (float& value : x) value = std::uniform_real_distribution<float>(-9, 9)(random);
    const Floats y(x.rbegin(), x.rend());
    const Floats zeros(x.size());
    for (const char* text :
         {"sqrt(x*x - y*y)", "x**2 - y**2", "_p = x*x; _p - y*y", "x*3 + -3*y",
          "float f(float x, float y) { float p = x*x; return p - y*y; }",
          "float f(float x, float y) { return dot(vec2(x, y), vec2(y, -x)); }",
          "float f(float x, float y) { return cross(vec3(x, 1, y), vec3(y, 1, x)).y; }"})
        EXPECT_EQ(run<float>(text, x, x), zeros) << text;
    EXPECT_EQ(run<float>("f(a, b, c, d) = a*d - b*c", x, x, y, y), zeros);
    EXPECT_EQ(run<float>("r*r - x*x", x[0], Floats{x[0]}), Floats{0});
    const Kernel traced =
        trace([](auto a, auto b) { return a * a - b * b; }, {.device = device_id()});
    EXPECT_EQ(traced.evaluate(x, x)[0].to_vector<float>(), zeros);
}

TEST(Fusing, AHelperGivesOneAnswerWhereverItIsCalled) {
    const std::string hash =
        "float h(vec2 p) { return fract(sin(dot(p, vec2(12.9898, 78.233))) * 43758.5453); }";
    const auto corners = compile(hash + R"(
        void f(vec2 p, out float a, out float b, out float c, out float d, out float fixed) {
            a = h(p); b = h(p + vec2(0, 1)); c = h(p + vec2(1, 0)); d = h(p + 1.);
            fixed = h(vec2(-19, 7));
        })")
                             .evaluate(Floats{-19, 6, -19, 7, -20, 7, -20, 6});
    const float alone = run<float>(hash, Floats{-19, 7})[0];
    EXPECT_EQ(corners[1].to_vector<float>()[0], alone);
    EXPECT_EQ(corners[0].to_vector<float>()[1], alone);
    EXPECT_EQ(corners[2].to_vector<float>()[2], alone);
    EXPECT_EQ(corners[3].to_vector<float>()[3], alone);
    EXPECT_EQ(corners[4].to_vector<float>()[0], alone);
}

}  // namespace
}  // namespace fw::test
