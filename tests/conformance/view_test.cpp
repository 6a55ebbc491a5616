// Subscripts, transposes and products in formulas.
#include "harness/harness.h"

namespace fw::test {
namespace {

TEST(Views, FollowNumPy) {
    const Floats values = counting<float>(6);
    const Array m = Array::view(values.data(), {2, 3});
    EXPECT_EQ(run<float>("y = 0.5*(x[2:] + x[:-2])", values), (Floats{1, 2, 3, 4}));
    EXPECT_EQ(run<float>("x[::-2]", values), (Floats{5, 3, 1}));
    EXPECT_EQ(run<float>("(x + 1).T", m), (Floats{1, 4, 2, 5, 3, 6}));
    EXPECT_EQ(run<float>("x[0, :, None] * x[..., 1]", m), (Floats{0, 0, 1, 4, 2, 8}));
    EXPECT_EQ(run<float>("x[:, 1:].sum(axis=0) + x.max()", m), (Floats{10, 12}));
    EXPECT_EQ(run<float>("x[9:]", values), Floats());
}

TEST(Views, MoveWithTheirBounds) {
    const Kernel window = compile("x[k : k + 2] * 2");
    const Array x = device().upload(counting<float>(40));
    for (int k = 0; k < 38; ++k) {
        const auto first = static_cast<float>(2 * k);
        EXPECT_EQ(window.evaluate(x, k)[0].to_vector<float>(), (Floats{first, first + 2}));
    }
}

TEST(Views, AnOutputMayOverlapWhatIsSliced) {
    const Array x = device().upload(counting<float>(5000));
    compile("y = x[::-1]")(x, x);
    Floats expected = counting<float>(5000);
    std::ranges::reverse(expected);
    EXPECT_EQ(x.to_vector<float>(), expected);
}

TEST(Views, OfHostArraysStreamInChunks) {
    const TestLimits limits;
    limits->chunk_bytes = 16 << 10;
    const Floats x = counting<float>(20011);
    EXPECT_EQ(run<float>("0.5*(x[2:] + x[:-2])", x), counting<float>(20009, 1));
    EXPECT_EQ(run<float>("_s = sqrt(exp(0 * x)) * x; _s[2:] + _s[1:-1] - _s[:-2] - 3", x),
              counting<float>(20009));
}

TEST(Gathers, WrapOnceAndCheckTheirRange) {
    const Floats t{10, 20, 30};
    EXPECT_EQ(run<float>("t[i]", t, Ints{2, -1, 0, -3}), (Floats{30, 30, 10, 10}));
    EXPECT_EQ(run<float>("(t + 1)[i] + t[1:][i]", t, Ints{1, 0}), (Floats{51, 31}));
    for (const int i : {3, -4})
        EXPECT_TRUE(fails(ErrorKind::run, "out of range in 't[i]'",
                          [&] { run<float>("t[i]", t, Ints{0, i}); }));
}

TEST(Gathers, AFailureInAnEarlyLaunchSpoilsTheLast) {
    const Kernel kernel = compile("y = x - sum(t[i])");
    const Array x = device().upload(Floats(7, 1));
    const Array t = device().upload(Floats{1, 2});
    Ints places(50000);
    const auto result = [&] {
        return kernel.evaluate(x, t, device().upload(places))[0].to_vector<float>();
    };
    EXPECT_EQ(result(), Floats(7, -49999));
    places[777] = 2;
    EXPECT_TRUE(fails(ErrorKind::run, "out of range", result));
    places[777] = 1;
    EXPECT_EQ(result(), Floats(7, -50000));
}

TEST(Products, InAFormulaAgreeWithPlainLoops) {
    const Kernel layer = compile("h = maximum(x @ w + b, 0)");
    for (const std::int64_t n : {3, 70}) {
        Floats x(n * n);
        Floats w(n * n);
        for (std::int64_t i = 0; i < n * n; ++i) {
            x[i] = static_cast<float>(i * 7 % 11 - 5);
            w[i] = static_cast<float>(i * 5 % 13 - 6);
        }
        const Floats b = counting<float>(n);
        Floats expected;
        for (std::int64_t i = 0; i < n * n; ++i) {
            float sum = b[i % n];
            for (std::int64_t k = 0; k < n; ++k) sum += x[i / n * n + k] * w[k * n + i % n];
            expected.push_back(std::max(sum, 0.0F));
        }
        const Array on_host = Array::view(x.data(), {n, n});
        for (const Array& left : {on_host, device().upload(on_host)})
            EXPECT_EQ(layer.evaluate(left, Array::view(w.data(), {n, n}), b)[0].to_vector<float>(),
                      expected);
    }
}

}  // namespace
}  // namespace fw::test
