// Shapes, strides and overlap, on borrowed memory and on the device's own.
#include <fmt/format.h>

#include <random>
#include <utility>

#include "harness/harness.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

/// The parameter is whether arrays are uploaded first.
class Layout : public testing::TestWithParam<bool> {
protected:
    Array array(Floats values, const Shape& shape) {
        const Array borrowed = Array::view(kept_.emplace_back(std::move(values)).data(), shape);
        return GetParam() ? device().upload(borrowed) : borrowed;
    }
    Array ramp(const Shape& shape) {
        return array(
            counting<float>(std::reduce(shape.begin(), shape.end(), 1L, std::multiplies())), shape);
    }

private:
    std::vector<Floats> kept_;
};

INSTANTIATE_TEST_SUITE_P(Arrays, Layout, testing::Bool(),
                         [](const auto& test) { return test.param ? "Resident" : "Borrowed"; });

TEST_P(Layout, EveryLengthAndAlignmentWritesOnlyItsOwnElements) {
    const Kernel kernel = compile("y = x + 1");
    const Array x = ramp({200});
    for (const int length : {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129}) {
        for (const int start : {0, 1, 4}) {
            const Array y = array(Floats(200, -1), {200});
            kernel(x.slice(0, start, length), y.slice(0, start, length));
            Floats expected(200, -1);
            std::iota(expected.begin() + start, expected.begin() + start + length, start + 1);
            ASSERT_EQ(y.to_vector<float>(), expected) << length << " from " << start;
        }
    }
}

TEST_P(Layout, BroadcastsAsNumPyDoes) {
    const auto result =
        compile("100*a + 10*b + c").evaluate(ramp({2, 1, 1}), ramp({3, 1}), ramp({2}))[0];
    EXPECT_EQ(result.shape(), (Shape{2, 3, 2}));
    EXPECT_EQ(result.to_vector<float>(),
              (Floats{0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121}));
    EXPECT_EQ(compile("a + 1").evaluate(ramp({}))[0].shape(), Shape{});
    EXPECT_EQ(compile("a + b").evaluate(ramp({3, 0}), ramp({1}))[0].shape(), (Shape{3, 0}));
}

TEST_P(Layout, RandomViewsAsInputsAndOutputs) {
    const Kernel kernel =
        compile("void f(float a, float b, out float r) { r = a * 4096 + b + index() % 3; }");
    std::mt19937 random(1);
    const auto view_of = [&](const Shape& shape) {
        const bool transposes = random() % 2 == 0;
        const Shape inner = transposes ? Shape(shape.rbegin(), shape.rend()) : shape;
        Shape whole = inner;
        std::vector<int> steps;
        for (std::int64_t& length : whole) {
            steps.push_back(std::array{1, 1, 1, -1, 2}[random() % 5]);
            length *= std::abs(steps.back());
        }
        Array view = ramp(whole);
        for (int axis = 0; axis < std::ssize(whole); ++axis) {
            view =
                view.slice(axis, steps[axis] < 0 ? whole[axis] - 1 : 0, inner[axis], steps[axis]);
        }
        return transposes ? view.transposed() : view;
    };
    for (const Shape& shape : {Shape{70}, {3, 40}, {40, 3}, {5, 1, 4}, {2, 33, 3}, {300, 2}}) {
        for (int trial = 0; trial < 4; ++trial) {
            const TestLimits limits;
            limits->most_elements = trial == 3 ? 50 : 1 << 30;
            const Array a = view_of(shape);
            const Array b = view_of({shape.back()});
            const Array r = view_of(shape);
            kernel(a, b, r);
            Floats expected = a.to_vector<float>();
            const Floats row = b.to_vector<float>();
            for (std::size_t i = 0; i < expected.size(); ++i) {
                expected[i] = expected[i] * 4096 + row[i % row.size()] + static_cast<float>(i % 3);
            }
            ASSERT_EQ(r.to_vector<float>(), expected) << testing::PrintToString(shape) << trial;
        }
    }
}

TEST_P(Layout, ViewsWriteThroughToTheCallersArray) {
    const Kernel copy = compile("y = x");
    const Array y = array(Floats(6), {2, 3});
    copy(ramp({3, 2}), y.transposed());
    EXPECT_EQ(y.to_vector<float>(), (Floats{0, 2, 4, 1, 3, 5}));
    copy(ramp({3}), y.reshaped({6}).slice(0, 5, 3, -2));
    EXPECT_EQ(y.to_vector<float>(), (Floats{0, 2, 4, 1, 3, 0}));
}

TEST_P(Layout, OverlapActsAsIfTheInputsWereCopiedFirst) {
    constexpr int n = 50;
    const Array m = ramp({n, n});
    compile("a + b")(m, m.transposed(), m);
    const Floats sum = m.to_vector<float>();
    for (int i = 0; i < n * n; ++i) ASSERT_EQ(sum[i], i + i % n * n + i / n);

    const Array shifted = ramp({1000});
    compile("y = x")(shifted.slice(0, 0, 999), shifted.slice(0, 1, 999));
    Floats expected = counting(1000, -1.0F);
    expected[0] = 0;
    EXPECT_EQ(shifted.to_vector<float>(), expected);

    const Array scaled = array(counting(1000, 2.0F), {1000});
    compile("void f(inout float x, float by) { x *= by; }")(scaled, scaled.slice(0, 0, 1));
    EXPECT_EQ(scaled.to_vector<float>().back(), 2002);

    const Array a = ramp({300});
    const Array b = array(Floats(300, 7), {300});
    compile("void f(float a, float b, out float c, out float d) { c = b; d = a; }")(a, b, a, b);
    EXPECT_EQ(a.to_vector<float>(), Floats(300, 7));
    EXPECT_EQ(b.to_vector<float>(), counting<float>(300));
}

TEST_P(Layout, OutputsMayInterleaveButNotShareMemory) {
    const Kernel kernel = compile("void f(float x, out float a, out float b) { a = x; b = -x; }");
    const Array table = array(Floats(8), {2, 4});
    kernel(5, table.slice(1, 0, 2), table.slice(1, 2, 2));
    EXPECT_EQ(table.to_vector<float>(), (Floats{5, 5, -5, -5, 5, 5, -5, -5}));
    EXPECT_TRUE(fails(ErrorKind::argument, "share memory",
                      [&] { kernel(5, table.slice(1, 0, 2), table.slice(1, 1, 2)); }));
}

TEST_P(Layout, FortyArrays) {
    std::string text = "x0";
    for (int i = 1; i < 40; ++i) text += fmt::format(" + x{}", i);
    const Array x = ramp({5});
    const std::vector<Arg> args(40, x);
    if (device_id().starts_with("metal")) {
        EXPECT_TRUE(fails(ErrorKind::device, "limit is 30 arrays",
                          [&] { compile(text).evaluate_list(args); }));
        text.resize(text.find(" + x29"));
        EXPECT_EQ(compile(text).evaluate_list(std::span(args).first(29))[0].to_vector<float>(),
                  (Floats{0, 29, 58, 87, 116}));
        return;
    }
    EXPECT_EQ(compile(text).evaluate_list(args)[0].to_vector<float>(),
              (Floats{0, 40, 80, 120, 160}));
}

template <class T>
void expect_components_in_place(const std::string& type, int width) {
    const std::string text = fmt::format(
        "void f({0} a[{1}], out {0} b[{1}]) {{ for (int i = 0; i < {1}; i++) b[i] = a[(i + 1) % "
        "{1}]; }}",
        type, width);
    std::vector<T> a = counting<T>(141UL * width);
    const std::vector<T> b = run<T>(text, Array::view(a.data(), {141, width}));
    for (auto row = a.begin(); row != a.end(); row += width) std::rotate(row, row + 1, row + width);
    EXPECT_EQ(b, a) << text;
}

TEST(Components, KeepTheirPlacesAtEveryWidth) {
    for (const int width : {2, 3, 4}) {
        expect_components_in_place<float>("float", width);
        if (features().supports(DType::uint8))
            expect_components_in_place<std::uint8_t>("uint8", width);
        if (features().supports(DType::float64))
            expect_components_in_place<double>("double", width);
    }
}

TEST(Position, IndexAndSizeFollowTheShape) {
    const Kernel kernel = compile(
        "int f() { return index() * 10000 + index(0) * 1000 + index(-1) * 100 + size(1) * 10 + "
        "size(); }");
    const Ints expected{36, 10136, 20236, 31036, 41136, 51236};
    EXPECT_EQ(kernel.evaluate(Over{{2, 3}})[0].to_vector<int>(), expected);
    Ints flat(6);
    kernel(Over{{2, 3}}, flat);
    EXPECT_EQ(flat, expected);
    EXPECT_TRUE(fails(ErrorKind::argument, "size(1)", [&] { kernel(flat); }));
}

TEST(Position, SplittingALaunchDoesNotChangeIt) {
    const TestLimits limits;
    limits->most_elements = 100;
    EXPECT_EQ(run<int>("int f() { return index(); }", Over{{7, 3, 251}}),
              counting<int>(7L * 3 * 251));
    EXPECT_EQ(run<float>("zero + index(1)", Floats{0}, Over{{1, 1000}}), counting<float>(1000));
}

bool is_interpreted() {
    return device_id() == "reference" || device_id() == "simulated";
}

TEST(Size, MoreElementsThanOneRowOfGroupsHolds) {
    // Large enough for streaming stores too, from a start that is not aligned for them.
    const std::int64_t count = is_interpreted() ? 70001 : 65535 * 1024 + 1;
    Ints a(count + 1);
    Ints b(count);
    compile("void f(out int a, out int b) { a = index(); b = -a; }")(std::span(a).subspan(1), b);
    for (int i = 0; i < count; ++i) {
        if (a[i + 1] != i || b[i] != -i) FAIL() << "element " << i;
    }
}

TEST(Size, MoreThanTwoGibibytes) {
    if (is_interpreted()) GTEST_SKIP() << "too slow for the interpreter";
    constexpr std::int64_t count = (std::int64_t{1} << 31) + 2;
    if (runtime::find_device(device_id())->device.limits.most_array_bytes < count) {
        EXPECT_TRUE(
            fails(ErrorKind::device, "limit", [] { device().empty({count}, DType::uint8); }));
        return;
    }
    const Array bytes = device().empty({count}, DType::uint8);
    compile("uint8 f() { return index64() + (index64() >> 28); }")(bytes);
    for (const std::int64_t first : {std::int64_t{0}, count / 2, count - 40}) {
        const auto got = bytes.slice(0, first, 40).to_vector<std::uint8_t>();
        for (std::int64_t i = first; i < first + 40; ++i)
            ASSERT_EQ(got[i - first], (i + (i >> 28)) & 0xff);
    }
    EXPECT_TRUE(fails(ErrorKind::argument, "index64()",
                      [&] { compile("uint8 f() { return index(); }")(bytes); }));
}

}  // namespace
}  // namespace fw::test
