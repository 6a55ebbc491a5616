#include "harness/harness.h"
#include "harness/particle.h"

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

TEST(Trace, TakesNamesAndTheFieldsOfStructs) {
    const Kernel step = trace({.inputs = {"p", "dt"}, .outputs = {"was.y", "was.source"}},
                              [](auto p, auto dt) {
                                  auto y = p["position"][1];
                                  p["position"][1] += dt / p["mass"];
                                  y *= 10;
                                  return std::pair(y, p["origin"]["source"]);
                              },
                              {.device = device_id()});
    std::vector all = two_particles();
    const Array was = step.evaluate(Arg("dt", 8), all).at(1);
    EXPECT_EQ(all[0], (Particle{{1, 4, 3}, 4, {5, true}, 6}));
    EXPECT_EQ(was.field("y").to_vector<float>(), (Floats{20, -20}));
    EXPECT_EQ(was.field("source").to_vector<int>(), (Ints{5, 7}));
}

TEST(Trace, TakesComplexNumbers) {
    using Z = std::complex<float>;
    const auto got =
        traced([](auto c) {
            const auto [z, steps] = loop(
                std::tuple(0, 0), [](auto w, auto n) { return norm(w) < 4 && n < 9; },
                [&](auto w, auto n) { return std::tuple(w * w + c, n + 1); });
            return std::tuple(select(steps > 5, conj(z), z + Z(0, 0.5)), steps, abs(2 * c));
        }).evaluate(std::vector<Z>{{0, 1}, {3, 4}});
    EXPECT_EQ(got[0].to_vector<Z>(), (std::vector<Z>{{0, 1}, {3, 4.5}}));
    EXPECT_EQ(got[1].to_vector<int>(), (Ints{9, 1}));
    EXPECT_EQ(got[2].to_vector<float>(), (Floats{2, 10}));
}

TEST(Trace, Reduces) {
    const Floats x{1, 3, 4, 12};
    const auto got = traced([](auto a) {
                         return std::tuple(a / sum(a, Along{{-1}, true}), max(a) + mean(a),
                                           argmin(-a) + sum(a > 2));
                     }).evaluate(Array::view(x.data(), {2, 2}));
    EXPECT_EQ(got[0].to_vector<float>(), (Floats{0.25, 0.75, 0.25, 0.75}));
    EXPECT_EQ(got[1].to_vector<float>(), Floats{17});
    EXPECT_EQ(compile("float32(x)").evaluate(got[2])[0].to_vector<float>(), Floats{6});
}

TEST(Trace, IndexesWholeArraysAndKnowsItsPlace) {
    const Kernel gather = traced([](auto all, auto xs, auto ys) {
        const auto count = all.length();
        return all[index() % count]["mass"] + size() + interp(index(), xs, ys);
    });
    EXPECT_EQ(gather.evaluate(two_particles(), Floats{0, 2}, Floats{0, 100}, Over{{3}})[0]
                  .to_vector<float>(),
              (Floats{7, 61, 107}));
    EXPECT_EQ(traced([](auto seed) { return random_uniform(seed, 1); })
                  .evaluate(7, Over{{5}})[0]
                  .to_vector<float>(),
              run<float>("float f(int seed) { return random_uniform(seed, 1); }", 7, Over{{5}}));
    if (device_id().starts_with("gles")) GTEST_SKIP() << "it cannot scatter";
    Ints bins(2);
    traced([](auto i, auto counts) { counts[i % counts.length()] += 2; })(counting<int>(1001),
                                                                          bins);
    EXPECT_EQ(bins, (Ints{1002, 1000}));
}

TEST(Trace, MistakesAreExplained) {
    EXPECT_TRUE(fails(ErrorKind::kernel, "has 1 input, but is given 2 names",
                      [] { trace({.inputs = {"a", "b"}}, [](auto x) { return x; }); }));
    EXPECT_TRUE(fails(ErrorKind::kernel, "'x0' is used with",
                      [] { traced([](auto x) { return x[0] + x; }); }));
    EXPECT_TRUE(fails(ErrorKind::kernel, "only an input has",
                      [] { traced([](auto x) { return (2 * x)["mass"]; }); }));
    EXPECT_TRUE(fails(ErrorKind::kernel, "has no output", [] { traced([](auto) {}); }));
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
