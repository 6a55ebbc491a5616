#include <cmath>
#include <numbers>
#include <random>
#include "harness/harness.h"

namespace fw::test {
namespace {

/// Whole numbers, so that a sum is the same in any order.
Floats noise(std::size_t count, unsigned seed = 1) {
    std::mt19937 random(seed);
    Floats values(count);
    for (float& value : values) value = static_cast<float>(random() % 199) - 99;
    return values;
}

/// Of a place, whose type is as wide as the device allows.
Longs longs(const Array& array) {
    if (array.dtype() == DType::int64) return array.to_vector<std::int64_t>();
    const Ints narrow = array.to_vector<int>();
    return {narrow.begin(), narrow.end()};
}

/// Compares a sum, a max and an argmin of a view of three axes with plain loops.
void expect_along(const Array& x, const std::vector<int>& axes) {
    std::string list;
    for (const int axis : axes) list += std::to_string(axis) + ",";
    SCOPED_TRACE(list);
    const auto got = compile("s = sum(x, axis=(" + list + ")); m = max(x, axis=(" + list +
                             "), keepdims=True); k = argmin(x, axis=(" + list + "))")
                         .evaluate(x);

    const Shape shape = x.shape();
    const Floats values = x.to_vector<float>();
    std::vector<Floats> rows(got[0].size());
    for (std::int64_t i = 0; i < x.size(); ++i) {
        const Shape place{i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]};
        std::int64_t row = 0;
        for (int axis = 0; axis < 3; ++axis) {
            if (std::ranges::count(axes, axis) == 0) row = row * shape[axis] + place[axis];
        }
        rows.at(row).push_back(values[i]);
    }
    Floats sums;
    Floats largest;
    Longs places;
    for (const Floats& row : rows) {
        sums.push_back(std::accumulate(row.begin(), row.end(), 0.0F));
        largest.push_back(std::ranges::max(row));
        places.push_back(std::ranges::min_element(row) - row.begin());
    }
    EXPECT_EQ(got[0].to_vector<float>(), sums);
    EXPECT_EQ(got[1].to_vector<float>(), largest);
    EXPECT_EQ(longs(got[2]), places);
    EXPECT_EQ(got[0].shape().size(), 3 - axes.size());
    EXPECT_EQ(got[1].shape().size(), 3);
}

TEST(Reduction, AlongEverySetOfAxes) {
    const Array x = device().upload(noise(5UL * 70 * 67)).reshaped({5, 70, 67});
    for (const std::vector<int>& axes : {Ints{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}})
        expect_along(x, axes);
}

TEST(Reduction, OfViewsInSeveralPasses) {
    const TestLimits limits;
    limits->sweeps.most_steps = limits->sweeps.most_steps_across_rows = 4;
    const Array x = device().upload(noise(3UL * 41 * 1301)).reshaped({3, 41, 1301});
    expect_along(x, {1});
    expect_along(x.transposed(), {0, 1, 2});
    expect_along(x.slice(2, 1300, 650, -2), {0, 2});
}

TEST(Reduction, OfAlignedRowsWithRaggedEnds) {
    const Array x = device().upload(noise(2UL * 3 * 9000)).reshaped({2, 3, 9000});
    expect_along(x.slice(2, 4, 8990), {2});
}

TEST(Reduction, OfEveryLengthNearALanesShare) {
    const Kernel kernel = compile("sum(x)");
    for (const std::size_t count : {1, 2, 31, 32, 33, 255, 257, 2047, 2048, 2049, 70001}) {
        const Floats x = noise(count);
        EXPECT_EQ(kernel.evaluate(x)[0].to_vector<float>(),
                  Floats{std::accumulate(x.begin(), x.end(), 0.0F)})
            << count;
    }
}

TEST(Reduction, OfSeveralCostlyTermsInOneWalk) {
    const Floats x = noise(300'007);
    const std::string term = "_t = rint(9 * sin(x) * cos(x) * tanh(x) * atan(x) + log1p(x * x)); ";
    const Floats terms = run<float>(term + "y = _t", x);
    const auto got = compile(term + "s = sum(_t); m = max(_t); k = argmin(_t)").evaluate(x);
    EXPECT_EQ(got[0].to_vector<float>(), Floats{std::accumulate(terms.begin(), terms.end(), 0.0F)});
    EXPECT_EQ(got[1].to_vector<float>(), Floats{std::ranges::max(terms)});
    EXPECT_EQ(longs(got[2]), Longs{std::ranges::min_element(terms) - terms.begin()});
}

TEST(Reduction, KeepsWhatAPlainLoopWouldLose) {
    const float one = 1;
    EXPECT_EQ(run<float>("sum(x)", Array::view(&one, {20'000'000}, {0})), Floats{20'000'000});
    const float tenth = 0.1F;
    EXPECT_FLOAT_EQ(run<float>("mean(x)", Floats(1'000'003, tenth))[0], tenth);
}

// A call reuses the plan of an earlier one whose arrays were laid out alike.
TEST(Reduction, CalledAgainOnOtherArraysAndNumbers) {
    const Kernel kernel = compile("top = max(x * k); y = x * k - top");
    for (const std::int64_t count : {300, 70'001}) {
        const Floats values = noise(2 * count + 8);
        const Array all = device().upload(values);
        const std::vector<std::pair<std::int64_t, std::int64_t>> views{
            {0, 1}, {4, 1}, {1, 1}, {5, 1}, {count + 3, -1}, {count + 7, -1}, {0, 2}, {0, 1}};
        float k = 0;
        for (const auto& [first, step] : views) {
            ++k;
            Floats expected(count);
            for (std::int64_t i = 0; i < count; ++i) expected[i] = values[first + i * step] * k;
            const float top = std::ranges::max(expected);
            for (std::int64_t i = 0; i < count; ++i) expected[i] -= top;
            const auto got = kernel.evaluate(all.slice(0, first, count, step), k);
            ASSERT_EQ(got[0].to_vector<float>(), Floats{top});
            ASSERT_TRUE(identical(got[1].to_vector<float>(), expected));
        }
    }
}

// NIST's NumAcc4, on which one pass for the variance gets no digit right.
TEST(Reduction, FindsASmallSpreadAboutALargeMean) {
    SKIP_WITHOUT(DType::float64);
    Doubles x{10000000.2};
    for (int i = 0; i < 500; ++i) x.insert(x.end(), {10000000.1, 10000000.3});
    const auto got = compile("m = mean(x); s = std(x, ddof=1); v = var(x)").evaluate(x);
    EXPECT_DOUBLE_EQ(got[0].to_vector<double>()[0], 10000000.2);
    EXPECT_NEAR(got[1].to_vector<double>()[0], 0.1, 1e-9);
    EXPECT_NEAR(got[2].to_vector<double>()[0], 0.01 * 1000 / 1001, 2e-10);
}

TEST(Reduction, NanWinsAndTheFirstOfEqualsIsChosen) {
    const Kernel kernel =
        compile("a = max(x); b = min(x); s = sum(x); i = argmax(x); j = argmin(x)");
    const auto expect = [&](const Floats& x, const Floats& values, const Longs& places) {
        const auto got = kernel.evaluate(x);
        EXPECT_TRUE(identical(Floats{got[0].to_vector<float>()[0], got[1].to_vector<float>()[0],
                                     got[2].to_vector<float>()[0]},
                              values));
        EXPECT_EQ((Longs{longs(got[3])[0], longs(got[4])[0]}), places);
    };
    expect({2, NAN, 7, NAN}, {NAN, NAN, NAN}, {1, 1});
    expect({2, 7, 2, 7}, {7, 2, 18}, {1, 0});
    expect({-INFINITY, -INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, {0, 0});
    Floats many(300, 1);
    many[211] = many[290] = INFINITY;
    expect(many, {INFINITY, 1, INFINITY}, {211, 0});
    many[270] = many[299] = NAN;
    expect(many, {NAN, NAN, NAN}, {270, 270});
}

TEST(Reduction, OfNothing) {
    EXPECT_TRUE(identical(run<float>("sum(x)", Floats{}), {0}));
    EXPECT_TRUE(identical(run<float>("mean(x)", Floats{}), {NAN}));
    EXPECT_TRUE(fails(ErrorKind::argument, "empty", [] { run<float>("max(x)", Floats{}); }));
    const Array none = device().empty({0, 3}, DType::float32);
    EXPECT_EQ(run<float>("sum(x, axis=0) + 1", none), (Floats{1, 1, 1}));
    EXPECT_EQ(run<float>("x - max(x, axis=1, keepdims=True)", none), Floats{});
}

void expect_softmax(std::int64_t rows, std::int64_t columns) {
    Floats x = noise(rows * columns);
    for (float& value : x) value /= 16;
    const Floats got = run<float>(
        "_e = exp(x - max(x, axis=-1, keepdims=True)); p = _e / sum(_e, axis=-1, keepdims=True)",
        Array::view(x.data(), {rows, columns}));
    for (std::int64_t first = 0; first < rows * columns; first += columns) {
        double total = 0;
        for (std::int64_t i = first; i < first + columns; ++i) total += std::exp(double{x[i]});
        for (std::int64_t i = first; i < first + columns; ++i)
            ASSERT_NEAR(got[i] * total / std::exp(double{x[i]}), 1, 1e-6) << i;
    }
}

TEST(Reduction, FeedsLaterStatements) {
    expect_softmax(50, 3);
    expect_softmax(7, 1030);
    const TestLimits limits;
    limits->sweeps.most_steps = limits->sweeps.most_steps_across_rows = 4;
    expect_softmax(2, 5000);
}

TEST(Reduction, ATermThatIsUsedAgainLosesNoBitsToANarrowOutput) {
    const Kernel kernel = compile("_e = exp(x); y = 1000 * _e / sum(_e, axis=-1, keepdims=True)");
    Floats x(600, -1);
    std::fill_n(x.begin(), 100, 0);
    const Array rows = Array::view(x.data(), {2, 300});
    std::vector<std::uint16_t> halves(x.size());
    kernel(rows, Array::view(halves.data(), DType::float16, {2, 300}));
    EXPECT_EQ(halves[0], to_half(1000 / (100 + 200 / std::numbers::e)));
    EXPECT_EQ(halves[299], to_half(1000 / (100 * std::numbers::e + 200)));
    EXPECT_EQ(halves[599], to_half(1000.0 / 300));
    kernel(rows, rows);
    EXPECT_NEAR(x[0], 1000 / (100 + 200 / std::numbers::e), 1e-5);
    EXPECT_NEAR(x[599], 1000.0 / 300, 1e-5);
}

TEST(Reduction, TotalsBroadcastAsInNumpy) {
    const Floats square{1, 2, 3, 5};
    const Array x = Array::view(square.data(), {2, 2});
    EXPECT_EQ(run<float>("x - sum(x, axis=1)", x), (Floats{-2, -6, 0, -3}));
    EXPECT_EQ(run<float>("x - sum(x, 0)", x), (Floats{-3, -5, -1, -2}));
    EXPECT_EQ(run<float>("max(sum(x, axis=1) * w) + sum(v)", x, Floats{3, 1}, Floats{10, 20, 30}),
              Floats{69});
    EXPECT_EQ(run<float>("sum(0 * x + 1)", x), Floats{4});
}

TEST(Reduction, CountsBoolsAndReadsNarrowArrays) {
    std::vector<std::int8_t> x(1000, -3);
    x[777] = 100;
    const auto got = compile("n = sum(x < 0); s = sum(x); top = max(x)").evaluate(x);
    EXPECT_EQ(longs(got[0]), Longs{999});
    EXPECT_EQ(got[1].to_vector<std::int64_t>(), Longs{-2897});
    EXPECT_EQ(got[2].to_vector<std::int8_t>(), std::vector<std::int8_t>{100});
}

TEST(Reduction, NeedsNoArray) {
    const Kernel kernel("sum(index(0) * index(1)) / size()",
                        {.device = device_id(), .dtype = DType::float32});
    EXPECT_EQ(kernel.evaluate(Over{{64, 128}})[0].to_vector<float>(), Floats{31.5 * 63.5});
}

TEST(Reduction, MayOverwriteItsInput) {
    const Array x = device().upload(Floats{1, 3, 4});
    compile("y = x / sum(x)")(x, x);
    EXPECT_EQ(x.to_vector<float>(), (Floats{0.125, 0.375, 0.5}));
}

TEST(Reduction, InFunctionForm) {
    const Kernel kernel = compile(
        R"(float f(inout int n, out(sum) int total, out(min) vec2 least, out(max) uint8 top) {
        n *= 2;
        total = n;
        if (n > 10) least = vec2(n, -index());
        top = n;
        return n + 0.5;
    })");
    for (const int count : {9, 5000}) {
        Ints n = counting<int>(count);
        const auto got = kernel.evaluate(n);
        EXPECT_EQ(got[0].to_vector<float>().back(), 2.0F * count - 1.5F);
        EXPECT_EQ(n.back(), 2 * count - 2);
        EXPECT_EQ(got[2].to_vector<int>(), Ints{count * (count - 1)});
        EXPECT_EQ(got[3].to_vector<float>(), (Floats{12, 1.0F - count}));
        EXPECT_EQ(got[4].to_vector<std::uint8_t>()[0], std::min(2 * count - 2, 254));
    }
}

TEST(Reduction, InFunctionFormAlongAnAxisWithChecks) {
    const Kernel product = compile(
        "void f(float a, const float v[], out(sum, axis=-1) float y) { y = a * v[index(1)]; }");
    const Array a = device().upload(counting<float>(3000)).reshaped({3, 1000});
    Floats y(3);
    product(a, Floats(1000, 2), y);
    EXPECT_EQ(y, (Floats{999'000, 2'999'000, 4'999'000}));
    {
        // Even the lanes of one stretch are split.
        const TestLimits limits;
        limits->most_elements = 1;
        Floats again(3);
        product(a, Floats(1000, 2), again);
        EXPECT_EQ(again, y);
    }
    EXPECT_TRUE(
        fails(ErrorKind::run, "out of range for 'v'", [&] { product(a, Floats(999, 2), y); }));
}

}  // namespace

}  // namespace fw::test
