// Nothing is lost in silence between an array and a parameter of another type.
#include "harness/harness.h"

namespace fw::test {
namespace {

TEST(Narrowing, FractionsAreNotCutOffUnlessTheKernelCasts) {
    const Floats x{0.3F, 0.8F};
    Ints out{7, 7};
    EXPECT_TRUE(
        fails(ErrorKind::argument, "'result' is float32", [&] { compile("x * 2")(x, out); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "'n' is float64",
                      [&] { compile("void f(inout double n) { n /= 2; }")(out); }));
    EXPECT_EQ(out, (Ints{7, 7}));
    compile("int32(x * 2)")(x, out);
    EXPECT_EQ(out, (Ints{0, 1}));
}

TEST(Narrowing, AnIntegerThatDoesNotFitItsParameterFailsTheRun) {
    EXPECT_EQ(run<int>("int f(int x) { return x; }", Longs{INT32_MIN, INT32_MAX}),
              (Ints{INT32_MIN, INT32_MAX}));
    const auto fails_on = [](std::string_view name, const std::string& text, const auto&... args) {
        return fails(ErrorKind::run, name, [&] { run<int>(text, args...); });
    };
    const Longs large{1, 3'000'000'000};
    EXPECT_TRUE(fails_on("'x'", "int f(int x) { return x; }", large));
    EXPECT_TRUE(
        fails_on("'i'", "int f(int i, const int t[]) { return t[i]; }", Longs{1LL << 32}, Ints{5}));
    EXPECT_TRUE(fails_on("'t'", "int f(int i, const int t[]) { return t[i]; }", Ints{1}, large));
    EXPECT_TRUE(fails_on("'x'", "int f(uint x) { return x; }", Ints{-1}));
    EXPECT_TRUE(fails_on("'x'", "int f(uint8 x) { return x; }", Ints{256}));
    Longs many(100'000, 1);
    EXPECT_EQ(run<int>("void f(int x, out(sum) int total) { total = x; }", many), Ints{100'000});
    many[77'777] = 1LL << 40;
    EXPECT_TRUE(fails_on("'x'", "void f(int x, out(sum) int total) { total = x; }", many));
}

TEST(Narrowing, AnIntegerThatDoesNotFitItsArrayFailsTheRun) {
    using Bytes = std::vector<std::uint8_t>;
    Bytes out(2);
    compile("y = x + 1")(Bytes{0, 254}, out);
    EXPECT_EQ(out, (Bytes{1, 255}));
    EXPECT_TRUE(fails(ErrorKind::run, "'y'", [&] { compile("y = x + 1")(Bytes{0, 255}, out); }));
    Ints counts{0};
    if (features().can_scatter && features().has_int64) {
        EXPECT_TRUE(fails(ErrorKind::argument, "must be int64", [&] {
            compile("void f(int g, inout long c[]) { c[g] += 3000000; }")(Ints(1000), counts);
        }));
    }
    out = {3, 0};
    EXPECT_TRUE(
        fails(ErrorKind::run, "'n'", [&] { compile("void f(inout int n) { n--; }")(out); }));
}

TEST(Narrowing, WhatIsNotAssignedKeepsItsBits) {
    for (const char* text :
         {"void k(inout float x) { if (x < 0) x = 0; }",
          "void cut(inout float v) { if (v < 0) v = 0; } void k(inout float x) { cut(x); }",
          "void k(inout float x) { for (int i = 0; i < 99 && x < 0; i++) x += 1; }",
          "void k(inout vec3 x) { x.z = 0; }",
          "void k(inout float x[3]) { x[2 + index()] = 0; }"}) {
        Doubles x{1700000001, 1e300, -3};
        compile(text)(x);
        EXPECT_EQ(x, (Doubles{1700000001, 1e300, 0})) << text;
    }
    Ints flags{5, 0};
    compile("void k(inout bool flag) { if (!flag) flag = true; }")(flags);
    EXPECT_EQ(flags, (Ints{5, 1}));
    if (features().can_scatter) {
        Doubles x{1700000001, -3};
        compile("void k(inout float x[]) { x[1] = 0; }")(x);
        EXPECT_EQ(x, (Doubles{1700000001, 0}));
    }
    SKIP_WITHOUT(DType::float64);
    Doubles tiny{1e-300, 2.0000000001};
    compile("void k(inout float x) { if (x < 1) x = 0; }")(tiny);
    EXPECT_EQ(tiny, (Doubles{0, 2.0000000001}));
}

}  // namespace
}  // namespace fw::test
