// Unless they are interrupted, most of these calls take hours or never end.
#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "harness/harness.h"

namespace fw::test {
namespace {

struct Enough {};

const Progress at_once{[](double) { throw Enough(); }};

constexpr const char* turning = R"(
float f(float x, int turns) {
    for (int i = 0; i < turns; i++) x = 0.5 * x + 1;
    return x;
})";
constexpr const char* endless_if_positive = R"(
float f(float x) {
    while (x > 0) x = 0.5 * x + 1;
    return x;
})";

class Interrupt : public testing::TestWithParam<const char*> {
protected:
    static Kernel on_device(const std::string& text) {
        return Kernel(text, {.device = GetParam()});
    }
};

TEST_P(Interrupt, EndsAnEndlessKernelWhicheverThreadHasIt) {
    const Kernel kernel = on_device(endless_if_positive);
    EXPECT_THROW(kernel.evaluate(1.0, at_once), Enough);
    Floats y(1 << 16);
    for (const std::size_t place : {std::size_t{0}, y.size() / 2, y.size() - 1}) {
        Floats x(y.size(), -1);
        x[place] = 1;
        EXPECT_THROW(kernel(x, y, at_once), Enough);
        x[place] = -1;
        kernel(x, y);
        EXPECT_EQ(y, x);
    }
}

TEST_P(Interrupt, LeavesAWarmCallWhole) {
    const Kernel kernel = on_device(turning);
    const Floats x(1000, 4);
    Floats y(1000);
    for (int round = 0; round < 3; ++round) {
        kernel(x, 1, y);
        EXPECT_EQ(y, Floats(1000, 3));
        EXPECT_THROW(kernel(x, INT32_MAX, y, at_once), Enough);
    }
}

TEST_P(Interrupt, EndsLoopsThatAreEachShort) {
    std::string nest;
    for (const char i : std::string("abcdefgh"))
        nest += fmt::format("for (int {0} = 0; {0} < 60; {0}++) ", i);
    const Kernel nested = on_device("float f(float x) { " + nest + "x = 0.5 * x + 1; return x; }");
    EXPECT_THROW(nested.evaluate(1.0, at_once), Enough);
}

TEST_P(Interrupt, EndsReductionsAndTallies) {
    const Over many{{1 << 10, INT32_MAX}};
    const Kernel sum = on_device("sum(sin(x + index(1)))");
    EXPECT_THROW(sum.evaluate(1.0, Over{{INT32_MAX / 4, 64}}, at_once), Enough);
    EXPECT_EQ(sum.evaluate(0.0, Over{{9, 1}})[0].to_vector<double>(), Doubles{0});

    const Kernel tally = on_device("void f(inout long n[]) { atomicAdd(n[index(1) & 1], 1); }");
    Longs counts(2);
    EXPECT_THROW(tally(counts, many, at_once), Enough);
    counts = {0, 0};
    tally(counts, Over{{100, 1000}});
    EXPECT_EQ(counts, Longs(2, 50'000));
}

TEST_P(Interrupt, ReportsRisingSharesOnTheCallingThread) {
    const Kernel kernel = on_device("void f(inout int n[]) { atomicMax(n[0], index(1)); }");
    Doubles shares;
    const Progress note{[&, caller = std::this_thread::get_id()](double share) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        shares.push_back(share);
        if (shares.size() >= 3 && share > shares[0]) throw Enough();
    }};
    Ints largest(1);
    EXPECT_THROW(kernel(largest, Over{{1 << 10, INT32_MAX}}, note), Enough);
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_LT(shares.back(), 1);
}

INSTANTIATE_TEST_SUITE_P(Hosts, Interrupt, testing::Values("cpu", "reference"));

TEST(InterruptedKernel, KeepsEveryLaneAcrossItsPauses) {
    const Kernel kernel(R"(
vec4 f(float x, int turns) {
    vec4 v = vec4(x, 2 * x, -x, 0);
    for (int i = 0; i < turns + int(x); i++) v += vec4(1, 2, -1, 0.5);
    return v;
})",
                        {.device = "cpu"});
    const Floats x = counting<float>(128);
    // It uses the vector registers too.
    Floats scribbled;
    const Progress busy{[&](double share) {
        scribbled.assign(x.rbegin(), x.rend());
        scribbled[0] = std::sin(share);
    }};
    constexpr int turns = 4'000'000;
    Floats expected;
    for (const float start : x) {
        const float trips = turns + start;
        expected.insert(expected.end(),
                        {start + trips, 2 * (start + trips), -start - trips, trips / 2});
    }
    EXPECT_EQ(kernel.evaluate(x, turns, busy)[0].to_vector<float>(), expected);
}

TEST(InterruptedKernel, MakesEachTripOfALongLoopOnce) {
    const Kernel kernel(R"(
long f(int stop, int first, int last) {
    long total = 0;
    for (int i = first; i < last; i++) {
        if (i == stop) break;
        total += i;
    }
    return total;
})",
                        {.device = "cpu"});
    for (const std::int64_t first :
         {std::int64_t{INT32_MIN}, std::int64_t{-9}, std::int64_t{INT32_MAX - 200'000}}) {
        const std::int64_t last = first + 200'000;
        Ints stops;
        Longs expected;
        for (std::int64_t stop = last; stop >= first; stop -= 997) {
            stops.push_back(static_cast<int>(stop));
            expected.push_back((stop - first) * (first + stop - 1) / 2);
        }
        EXPECT_EQ(kernel.evaluate(stops, first, last)[0].to_vector<std::int64_t>(), expected);
        EXPECT_EQ(kernel.evaluate(stops, last, first)[0].to_vector<std::int64_t>(),
                  Longs(stops.size()));
    }
}

TEST(InterruptedKernel, MayBeTooLargeForItsThreadsStack) {
    std::string body;
    for (int i = 0; i < 1500; ++i) body += fmt::format("x = abs(x * {}.5 - 3) / (x + 1) + 1;", i);
    const Kernel kernel("float f(float x) { while (x > 0) {" + body + "} return x; }",
                        {.device = "cpu"});
    EXPECT_THROW(kernel.evaluate(Floats(64, 1), at_once), Enough);
}

TEST(InterruptedProduct, EndsByEachOfOurMethods) {
    constexpr std::int64_t side = 4096;
    const Floats ones(side * side, 1);
    const Array a = Array::view(ones.data(), {side, side});
    const Array corner = a.slice(0, 0, 2).slice(1, 0, 2);
    const Array wide = Array::view(ones.data(), {256, 1 << 30}, {1, 0});
    for (const Method method : {Method::naive, Method::transposed, Method::tiled}) {
        const MatmulOptions options{.device = "cpu", .method = method};
        // That one copies its factors.
        const Array& factor = method == Method::transposed ? a : wide;
        EXPECT_THROW(matmul(factor, factor.transposed(), options, at_once), Enough);
        EXPECT_EQ(matmul(corner, corner, options).to_vector<float>(), Floats(4, 2));
    }
    const Progress nested{[&](double) { matmul(corner, corner); }};
    EXPECT_TRUE(fails(ErrorKind::argument, "progress callback", [&] {
        matmul(wide, wide.transposed(), {.device = "cpu", .method = Method::tiled}, nested);
    }));
}

}  // namespace
}  // namespace fw::test
