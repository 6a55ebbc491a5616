#include "harness/harness.h"

namespace fw::test {
namespace {

template <class Function>
Kernel traced(Function function) {
    return trace(function, {.device = device_id()});
}

TEST(Trace, TakesItsTypesFromTheArrays) {
    const Kernel line = traced([](auto x, auto k) { return 0.5 * x + k / 2; });
    EXPECT_EQ(line.evaluate(Floats{1, 2}, 3.0)[0].to_vector<float>(), (Floats{2, 2.5}));
    EXPECT_EQ(line.evaluate(Floats{1, 2}, Ints{3, -3})[0].to_vector<float>(), (Floats{1.5, 0}));
    SKIP_WITHOUT(DType::float64);
    EXPECT_EQ(line.evaluate(Doubles{0.2}, 0)[0].to_vector<double>(), Doubles{0.1});
}

TEST(Trace, ATupleIsSeveralOutputs) {
    const auto got = traced([](auto x, const auto& n) {
                         x *= 100;
                         return std::tuple(select(x > 0 && n != 3, sqrt(x), -1),
                                           cast<std::uint8_t>(x), (n << 2 | 1) % 7, !(x < n));
                     }).evaluate(Floats{4, -1, 1}, Ints{1, 2, 3});
    EXPECT_EQ(got[0].to_vector<float>(), (Floats{20, -1, -1}));
    EXPECT_EQ(got[1].to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{255, 0, 100}));
    EXPECT_EQ(got[2].to_vector<int>(), (Ints{5, 2, 6}));
    EXPECT_EQ(got[3].to_vector<bool>(), (Bools{true, false, true}));
}

TEST(Trace, EachElementLoopsOnItsOwn) {
    const auto got = traced([](auto start) {
                         // The sum starts as an int, and becomes a float.
                         const auto [last, steps, sum] = loop(
                             std::tuple(start, 0, 0), [](auto n, auto, auto) { return n != 1; },
                             [](auto n, auto count, auto total) {
                                 return std::tuple(select(n % 2 == 0, n / 2, 3 * n + 1), count + 1,
                                                   total + cast<float>(n) / 2);
                             });
                         return std::pair(steps, sum + last);
                     }).evaluate(Ints{1, 4, 27});
    EXPECT_EQ(got[0].to_vector<int>(), (Ints{0, 2, 111}));
    EXPECT_EQ(got[1].to_vector<float>(), (Floats{1, 4, 50720.5}));
}

TEST(Trace, MistakesAreExplained) {
    EXPECT_TRUE(fails(ErrorKind::kernel, "'%' needs integers",
                      [] { traced([](auto x) { return x % 2; }).evaluate(Floats{1}); }));
    Traced escaped;
    EXPECT_TRUE(fails(ErrorKind::kernel, "inside a loop", [&] {
        traced([&](auto x) {
            loop(
                std::tuple(x), [](auto i) { return i < 3; },
                [&](auto i) { return escaped = i + 1; });
            return escaped;
        });
    }));
    EXPECT_TRUE(fails(ErrorKind::kernel, "another fw::trace",
                      [&] { traced([&](auto x) { return x + escaped; }); }));
    EXPECT_TRUE(fails(ErrorKind::kernel, "only inside fw::trace", [&] { escaped += 1; }));
}

}  // namespace

}  // namespace fw::test
