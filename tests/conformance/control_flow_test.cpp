// Each kernel here is also C++, so the compiler of these tests gives the expected values.
#include <cmath>

#include "harness/harness.h"
#include "harness/random_program.h"
#include "support/process.h"

namespace fw::test {
namespace {

#define TWIN(name, ...)                        \
    namespace name {                           \
    __VA_ARGS__                                \
    constexpr const char* text = #__VA_ARGS__; \
    }                                          \
    TEST(LikeCpp, name) {                      \
        check_twin(name::text, name::f);       \
    }

void check_twin(const char* text, int (*twin)(int, int)) {
    const Kernel kernel = compile(text);
    const Ints x = counting(203, -3);
    for (const int n : {0, 1, 7, 20}) {
        Ints expected;
        for (const int element : x) expected.push_back(twin(element, n));
        EXPECT_EQ(kernel.evaluate(x, n)[0].to_vector<int>(), expected) << "scalar n = " << n;
        EXPECT_EQ(kernel.evaluate(x, Ints(x.size(), n))[0].to_vector<int>(), expected)
            << "n = " << n;
    }
}

// clang-format off
// NOLINTBEGIN: kernels, in the styles that users write them
TWIN(DivergentWhile, int f(int x, int n) {
    int steps = 0;
    while (x > 1 && steps < 10 * n) { x = x % 2 == 0 ? x / 2 : 3 * x + 1; steps++; }
    return steps * 1000 + x;
})

TWIN(BreakAndContinue, int f(int x, int n) {
    int total = 0, i;
    for (i = 0; i < n; ++i) {
        if ((x + i) % 3 == 0) continue;
        if (i > x / 16) { total += 1000; if (x & 1) break; else continue; }
        total += i;
    }
    return total * 100 + i;
})

TWIN(ReturnFromNestedLoops, int f(int x, int n) {
    if (x < 0) return -1;
    for (int i = 1; i <= n; i++) {
        for (int j = i; j <= n; j++) {
            if (i * j == x) return 100 * i + j;
            if (j > 15) break;
        }
        if (i + 150 == x) return i;
    }
    return 0;
})

TWIN(DoWhileRunsOnce, int f(int x, int n) {
    int count = 0;
    do { count++; if (x % 5 == 0) continue; x -= 9; } while (count < n && x > 0);
    return count * 1000 + x;
})

TWIN(VariablesSwap, int f(int x, int n) {
    int a = x, b = 1;
    for (int i = 0; i < n + x % 3; i++) { int t = a; a = b; b = t; }
    for (;;) { if (--n < 0) break; int next = a + b; a = b; b = next % 1000; }
    return a - 2 * b;
})

TWIN(ShortCircuits, int f(int x, int n) {
    int calls = 0;
    bool a = x > 50 && ++calls > 0;
    bool b = x % 2 || (calls += 10) > 10;
    int c = x > n ? calls++ : calls -= 100;
    return calls * 1000 + a + 2 * b + 4 * c;
})

TWIN(Switch, int f(int x, int n) {
    int r = 0;
    for (int i = 0; i < n; i++) {
        switch ((x + i) % 7) {
            case 0: case 1: r += 1; break;
            default: r += 10; if (x > 100) break; r += 5; break;
            case 3: continue;
            case 4: if (r > 50) return -r; break;
        }
        r += 2;
    }
    return r;
})

TWIN(LocalArrays, int f(int x, int n) {
    const int primes[] = {2, 3, 5, 7, 11};
    int counts[40] = {1}, grid[3][4] = {{1, 2}, {3}};
    for (int i = 0; i < n; i++) { if (i != x) counts[(x + 3 + i * i) % 40] += primes[i % 5]; }
    grid[(x + 3) % 3][n % 4] += 7;
    int total = primes[(x + 3) % 5] + grid[1][0] * grid[0][1];
    for (int i = 0; i < 40; i++) total += counts[i] * i;
    return total;
})

TWIN(HelpersAndScopes,
    const int base = 2 * 5;
    int digits(int v) { if (v < 0) return 0; int d = 1; while (v >= base) { v /= base; d++; } return d; }
    int twice(int v) { return 2 * v; }
    int twice(float v) { return 3 * (int)v; }
    int f(int x, int n) {
        int r = twice(digits(x * n)) + twice((float)n);
        { int y = x; r += y; } { int y = n; r -= y; }
        return r;
    })

TWIN(CsConversions, int f(int x, int n) {
    unsigned int u = x - 5;
    unsigned big = 0xc0000000 + n;
    int r = x / 2.0f;
    r *= 1.5f;
    return r + (u > 1000u) + (int)(big >> 31) + (x / 4) * 010 + 0x1F + !x + (true + true);
})
// NOLINTEND
// clang-format on

TEST(ControlFlow, LongLoopsAreNotCutShort) {
    const Kernel kernel = compile(R"(int f(int outer, int inner) {
        int count = 0;
        for (int i = 0; i < outer; i++) for (int j = 0; j < inner; j++) count += 1 + (count < 0 ? i : 0);
        return count;
    })");
    EXPECT_EQ(kernel.evaluate(Ints{1, 40}, Ints{1000, 25})[0].to_vector<int>(), Ints(2, 1000));
    // A long neighbour must not shorten a short element either.
    for (const auto& [outer, inner] :
         {std::pair{Ints{1}, Ints{100000}}, {{400}, {250}}, {{5, 1, 2}, {10, 70000, 3}}}) {
        Ints expected;
        for (std::size_t i = 0; i < outer.size(); ++i) expected.push_back(outer[i] * inner[i]);
        try {
            EXPECT_EQ(kernel.evaluate(outer, inner)[0].to_vector<int>(), expected);
        } catch (const Error& error) {
            EXPECT_TRUE(features().is_software &&
                        std::string(error.what()).starts_with("the driver cut a loop"))
                << error.what();
        }
    }
}

TEST(ControlFlow, SpareLanesDoNotLoopForever) {
    // With x = 0, as in an unused lane, this would never end.
    const std::string text =
        "int f(int x) { int n = 0; while (x != 1) { x >>= 1; n++; } return n; }";
    EXPECT_EQ(run<int>(text, Ints{8, 1, 1024}), (Ints{3, 0, 10}));
}

void check_orbit(Precision precision) {
    const Kernel orbit = compile(R"(
        void orbit(float x0, float y0, float vx, float vy, int steps, out float x, out float y) {
            const float dt = 0.1f;
            x = x0; y = y0;
            for (int i = 0; i < steps; i++) {
                float l = 1.0f / sqrtf(x*x + y*y);
                float ax = -x*l*l*l, ay = -y*l*l*l;
                x += vx*dt;  y += vy*dt;
                vx += ax*dt; vy += ay*dt;
            }
        })",
                                 precision);
    const Floats x0{123, 1};
    const Floats y0{456, 0};
    const auto got = orbit.evaluate(x0, y0, 0.0F, 1.0F, 100);
    for (const int body : {0, 1}) {
        double x = x0[body], y = y0[body], vx = 0, vy = 1;
        for (int i = 0; i < 100; ++i) {
            const double pull = -0.1 / std::pow(x * x + y * y, 1.5);
            const double ax = pull * x, ay = pull * y;
            x += 0.1 * vx, y += 0.1 * vy, vx += ax, vy += ay;
        }
        // Each step may round the position by half an ULP, and near the centre the errors grow.
        const double tolerance = body == 0 ? 50 * 0x1p-15 : 5e-5;
        EXPECT_NEAR(got[0].to_vector<float>()[body], x, tolerance);
        EXPECT_NEAR(got[1].to_vector<float>()[body], y, tolerance);
    }
}

TEST(ControlFlow, OrbitAgreesWithDoubleArithmetic) {
    check_orbit(Precision::precise);
    check_orbit(Precision::fast);
}

class RandomProgram : public testing::TestWithParam<std::uint32_t> {};

void expect_agreement(const std::string& text, std::uint32_t seed) {
    SCOPED_TRACE(text);
    const RandomInputs in(seed, 150);
    const auto on = [&](const std::string& id) {
        return Kernel(text, {.device = id}).evaluate(in.i0, in.i1, in.u0, in.f0, in.f1, in.n);
    };
    const auto got = on(device_id());
    const auto expected = on("reference");
    EXPECT_EQ(got[0].to_vector<int>(), expected[0].to_vector<int>());
    EXPECT_EQ(got[1].to_vector<unsigned>(), expected[1].to_vector<unsigned>());
    EXPECT_EQ(got[2].to_vector<float>(), expected[2].to_vector<float>());
}

TEST_P(RandomProgram, AgreesWithTheInterpreter) {
    expect_agreement(random_program(GetParam()), GetParam());
}

class RandomStructProgram : public RandomProgram {};

TEST_P(RandomStructProgram, AgreesWithTheInterpreter) {
    expect_agreement(random_program_with_structs(GetParam(), false), GetParam());
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomStructProgram, seeds_from(0, 18));
INSTANTIATE_TEST_SUITE_P(Seeds, RandomProgram, seeds_from(0, 60));

class RandomProgramWithArrays : public testing::TestWithParam<std::uint32_t> {};

TEST_P(RandomProgramWithArrays, AgreesWithTheInterpreter) {
    const bool scatters = features().can_scatter && GetParam() % 2 == 0;
    const std::string text = random_program_with_arrays(GetParam(), scatters);
    SCOPED_TRACE(text);
    const RandomInputs in(GetParam(), 150);
    const Array grid = Array::view(in.f1.data(), {2, 75});
    const auto on = [&](const std::string& id) {
        Ints bins(8);
        std::vector<Arg> args{in.i0, in.i1, in.u0, in.f0, in.f1, in.n, in.i0, grid};
        if (scatters) args.emplace_back(bins);
        const auto results = Kernel(text, {.device = id}).evaluate_list(args);
        return std::tuple(results[0].to_vector<int>(), results[1].to_vector<unsigned>(),
                          results[2].to_vector<float>(), results[3].to_vector<int>(),
                          results[4].to_vector<float>(), bins);
    };
    EXPECT_EQ(on(device_id()), on("reference"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomProgramWithArrays, seeds_from(100, 16));

TEST(ControlFlow, RootsInALoopAreRightForSubnormals) {
    if (features().flushes_subnormals) GTEST_SKIP() << "the device may flush them";
    // Enough elements for a thread to take two, of which one may meet a subnormal.
    Floats x(70001, 0.5F);
    x[7] = x[40000] = 0x1p-70F;
    x[9] = 0;
    const Floats weights{1, 0, 0.25F};
    for (const char* operand : {"d * d", "d * d * s"}) {
        const Kernel kernel = compile(std::string(R"(float f(float x, float s, const float w[]) {
            float total = 0;
            for (int i = 0; i < w.length(); i++) {
                float d = x + w[i];
                total += rsqrt()") + operand +
                                      "); } return total; }");
        const Floats got = kernel.evaluate(x, 1, weights)[0].to_vector<float>();
        for (const int i : {0, 6, 7, 8, 40000, 70000})
            EXPECT_FLOAT_EQ(got[i], 1 / (x[i] + 1) + 1 / x[i] + 1 / (x[i] + 0.25F)) << i;
        EXPECT_EQ(got[9], INFINITY);
    }
    const Kernel last = compile(R"(float f(float x, int n) {
        float root = 0;
        for (int i = 0; i < n; i++) { root = rsqrt(x); x *= 0.5; }
        return root;
    })");
    const Floats got = last.evaluate(Floats{0x1p-124F, -0x1p-124F, -0.0F}, 5)[0].to_vector<float>();
    EXPECT_FLOAT_EQ(got[0], 0x1p64F);
    EXPECT_TRUE(std::isnan(got[1]));
    EXPECT_EQ(got[2], -INFINITY);
}

TEST(ControlFlow, ChoosesBetweenConditionsThatDependOnTheChoice) {
    const Kernel kernel = compile(R"(int f(int a, int b, float x, int n) {
        int k = 0;
        while (++k < a + 2) {
            if ((a < b ? a < b : n > 2) ? x > 0 : !(x > 0)) break;
        }
        return k;
    })");
    EXPECT_EQ(kernel.evaluate(Ints{3, 3, 3, 3}, Ints{9, 9, 0, 0}, Floats{1, -1, 1, -1}, 2)[0]
                  .to_vector<int>(),
              (Ints{1, 5, 5, 1}));
}

}  // namespace
}  // namespace fw::test
