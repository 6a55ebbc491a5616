// Scans, sorts, selections and sums by key, against the standard library.
#include <flopwise/inspect.h>

#include <cmath>
#include <random>
#include <set>

#include "harness/harness.h"

namespace fw::test {
namespace {

/// Small whole numbers, whose sums are exact.
Floats digits(std::size_t count) {
    std::mt19937 random(count);
    Floats values(count);
    for (float& value : values) value = static_cast<float>(random() % 19) - 9;
    return values;
}

Floats running_sums(Floats values) {
    std::partial_sum(values.begin(), values.end(), values.begin());
    return values;
}

Floats positive(Floats values) {
    std::erase_if(values, [](float value) { return value <= 0; });
    return values;
}

int launches_that_read_x(const Kernel& kernel, const Arg& x) {
    const std::string text = explain(kernel, {&x, 1});
    std::set<std::size_t> launches;
    for (auto at = text.find(" x: "); at != std::string::npos; at = text.find(" x: ", at + 1))
        launches.insert(text.rfind("launch:", at));
    return static_cast<int>(launches.size());
}

/// Those of Mesa's drivers that cut long loops short cannot look back.
bool has_one_pass() {
    return device_id() == "cpu" || device_id() == "simulated" || device_id().starts_with("cuda");
}

TEST(Ordered, ScansOfEveryLength) {
    const Kernel floats = compile("cumsum(x)");
    const Kernel counts = compile("float32(cumsum(x > 0))");
    for (const std::size_t length : {0, 1, 31, 130, 1100, 4099, 70001}) {
        Floats x = digits(length);
        EXPECT_EQ(floats.evaluate(x)[0].to_vector<float>(), running_sums(x)) << length;
        const Floats got = counts.evaluate(x)[0].to_vector<float>();
        for (float& value : x) value = value > 0 ? 1 : 0;
        EXPECT_EQ(got, running_sums(x)) << length;
    }
}

TEST(Ordered, AScanReadsItsInputOnce) {
    const Kernel kernel = compile("cumsum(x, axis=-1)");
    const Floats x = digits(300'001);
    const Array all = device().upload(x);
    EXPECT_EQ(kernel.evaluate(all)[0].to_vector<float>(), running_sums(x));
    if (has_one_pass()) {
        EXPECT_EQ(launches_that_read_x(kernel, all), 1);
    }

    Floats rows = digits(std::size_t{3} * 5000);
    const Array got = kernel.evaluate(device().upload(Array::view(rows.data(), {3, 5000})))[0];
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] += i % 5000 > 0 ? rows[i - 1] : 0;
    EXPECT_EQ(got.to_vector<float>(), rows);
}

TEST(Ordered, ATeamThatHearsNothingGoesOnAlone) {
    if (!features().has_int64) GTEST_SKIP() << "it has no int64";
    // A stretch with this total never seems to have posted it.
    constexpr std::int64_t unheard = 0xffa5c3e1;
    std::vector<std::int64_t> x(3000);
    x[1] = unheard - 7;
    x[2] = 7;
    x.back() = 1;
    const Array got = compile("cumsum(x)").evaluate(device().upload(x))[0];
    std::partial_sum(x.begin(), x.end(), x.begin());
    EXPECT_EQ(got.to_vector<std::int64_t>(), x);
}

TEST(Ordered, AScanDownTheColumns) {
    Floats x = digits(std::size_t{300} * 20);
    const Floats got = run<float>("cumsum(x, axis=0)", Array::view(x.data(), {300, 20}));
    for (std::size_t i = 20; i < x.size(); ++i) x[i] += x[i - 20];
    EXPECT_EQ(got, x);
}

TEST(Ordered, AScanKeepsItsRoundingErrors) {
    const Floats got = run<float>("cumsum(x)", Floats(100'000, 0.1F));
    for (const std::size_t count : {1000, 33'333, 100'000})
        EXPECT_EQ(got[count - 1], static_cast<float>(double{0.1F} * static_cast<double>(count)));
}

TEST(Ordered, ReproducibleScansHaveTheInterpretersBits) {
    const Floats x = digits(2500);
    for (const char* text : {"cumsum(exp(x) * sin(x))", "cumprod(1 + x / 999)"}) {
        const Kernel truth(text, {.device = "reference", .precision = Precision::reproducible});
        EXPECT_TRUE(
            identical(compile(text, Precision::reproducible).evaluate(x)[0].to_vector<float>(),
                      truth.evaluate(x)[0].to_vector<float>()));
    }
}

TEST(Ordered, ALambdaNeedNotCommute) {
    const Kernel last_positive =
        trace([](auto a, auto b) { return select(b > 0, b, a); }, {.device = device_id()});
    Floats x = digits(3000);
    const Floats got = scan(last_positive, x).to_vector<float>();
    const Floats total = reduce(last_positive, x, 0, {-1}).to_vector<float>();
    std::partial_sum(x.begin(), x.end(), x.begin(), [](float a, float b) { return b > 0 ? b : a; });
    EXPECT_EQ(got, x);
    EXPECT_EQ(total, Floats{x.back()});
}

TEST(Ordered, SortsAreStableWithNanLast) {
    for (const std::size_t length : {5, 3000, 140'001}) {
        if (length > 3000 && !features().can_scatter) continue;
        Floats x = digits(length);
        for (std::size_t i = 1; i < length; i += 3) x[i] /= static_cast<float>(i % 1000 + 1);
        for (std::size_t i = 0; i < length; i += 3)
            x[i] = std::array{-0.0F, NAN, 1e-42F, -INFINITY, -NAN}.at(i % 5);
        Ints order = counting<std::int32_t>(length);
        std::ranges::stable_sort(order, [&](int a, int b) {
            return x[a] < x[b] || (std::isnan(x[b]) && !std::isnan(x[a]));
        });
        Floats sorted;
        for (const int place : order) sorted.push_back(x[place]);
        EXPECT_EQ(run<std::int32_t>("int32(argsort(x))", x), order);
        EXPECT_TRUE(identical(run<float>("sort(x)", x), sorted));
    }
}

TEST(Ordered, SelectionsKeepTheirOrder) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel = compile("x[x > 0]");
    for (const std::size_t length : {0, 3, 1100, 70001}) {
        const Floats x = digits(length);
        EXPECT_EQ(kernel.evaluate(device().upload(x))[0].to_vector<float>(), positive(x)) << length;
    }
    EXPECT_EQ(kernel.evaluate(Floats(9, -1))[0].shape(), Shape{0});
}

TEST(Ordered, ASelectionFusesItsMaskAndItsMap) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel = compile("2 * x[atan(x) * exp(x) > 0]");
    const Floats x = digits(20'001);
    Floats expected = positive(x);
    for (float& value : expected) value *= 2;
    const Array all = device().upload(x);
    EXPECT_EQ(kernel.evaluate(all)[0].to_vector<float>(), expected);
    if (has_one_pass()) {
        EXPECT_EQ(launches_that_read_x(kernel, all), 1);
    }
}

TEST(Ordered, AFailedCheckLeavesNoTeamWaiting) {
    if (!features().has_int64) GTEST_SKIP() << "it has no int64";
    std::vector<std::int64_t> x(40'000, 1);
    x[9000] = INT64_MAX;
    const Kernel kernel = compile("cumsum(x + x)");
    EXPECT_TRUE(fails(ErrorKind::run, "overflows",
                      [&] { kernel.evaluate(device().upload(x))[0].to_vector<std::int64_t>(); }));
}

TEST(Ordered, ASelectionWhoseCountFailedWritesNowhereElse) {
    SKIP_WITHOUT_SCATTER();
    // Its rows are counted by a launch of their own, which leaves the counts unset.
    Floats x = digits(std::size_t{500} * 40);
    const Ints places(500, 7);
    const Kernel kernel = compile("x[t[i] > 0]");
    for (int turn = 0; turn < 3; ++turn) {
        // So that the memory which the counts get has held something else.
        run<std::int32_t>("k", Ints(500, turn == 1 ? -4000000 : 4000000));
        EXPECT_TRUE(fails(ErrorKind::run, "out of range", [&] {
            kernel.evaluate(Array::view(x.data(), {500, 40}), Floats{1}, places);
        }));
    }
}

TEST(Ordered, SumsByKey) {
    SKIP_WITHOUT_SCATTER();
    const Ints keys{3, 0, 3, 1};
    EXPECT_EQ(run<std::int32_t>("int32(bincount(k))", keys), (Ints{1, 1, 0, 2}));
    EXPECT_EQ(run<float>("add.at(a, k, w)", Floats{1, 1, 1, 1}, keys, Floats{2, 4, 8, 16}),
              (Floats{5, 17, 1, 11}));
}

TEST(Ordered, ScansAndSelectionsStreamAndASortIsRefused) {
    if (device_id() == "cpu" || device_id() == "reference" || features().has_unified_memory ||
        !features().can_scatter)
        GTEST_SKIP() << "nothing would be streamed";
    const Floats x = digits(400'000);
    const TestLimits limits;
    limits->memory_bytes = 1 << 20;
    EXPECT_EQ(run<float>("cumsum(x)", x), running_sums(x));
    EXPECT_EQ(run<float>("x[x > 0]", x), positive(x));
    EXPECT_NE(explain(compile("x[x > 0]"), std::array{Arg(x)}).find("chunks:"), std::string::npos);
    if (has_one_pass()) {
        EXPECT_EQ(launches_that_read_x(compile("cumsum(x)"), x), 1);
        EXPECT_EQ(launches_that_read_x(compile("x[x > 0]"), x), 1);
    }
    // Short rows are counted first.
    Floats rows;
    for (std::size_t i = 0; i < x.size(); i += 4) {
        if (x[i] > 0) rows.insert(rows.end(), &x[i], &x[i + 3] + 1);
    }
    EXPECT_EQ(run<float>("x[x[:, 0] > 0]", Array::view(x.data(), {100'000, 4})), rows);
    EXPECT_TRUE(fails(ErrorKind::device, "a sort of 100,000 elements needs 1,200,000 more bytes",
                      [] { run<float>("sort(x)", digits(100'000)); }));
}

}  // namespace
}  // namespace fw::test
