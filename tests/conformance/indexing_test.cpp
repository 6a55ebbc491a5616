#include <algorithm>
#include <cmath>
#include "harness/harness.h"

namespace fw::test {
namespace {

TEST(WholeArrays, AreReadAnywhere) {
    const Kernel kernel = compile("float f(int i, const float t[]) { return t[i] + t.length(); }");
    EXPECT_EQ(kernel.evaluate(Ints{2, 0, 2}, Floats{10, 20, 30})[0].to_vector<float>(),
              (Floats{33, 13, 33}));
    const Array backward = device().upload(counting<std::int16_t>(9, -4)).slice(0, 8, 3, -3);
    EXPECT_EQ(kernel.evaluate(Ints{0, 1, 2}, backward)[0].to_vector<float>(), (Floats{7, 4, 1}));
}

TEST(WholeArrays, HoldVectorsAndGoToHelpers) {
    const Floats got = run<float>(R"(
        vec2 total(const vec3 all[]) { vec2 s = vec2(0); for (int j = 0; j < all.length(); j++) s += all[j].zx; return s; }
        float last(const float a[]) { return a[a.length() - 1]; }
        vec2 f(int i, const vec3 p[]) { float own[2] = {5, 100}; return total(p) * p[i][i] + last(own); })",
                                  Ints{0, 1}, Floats{1, 2, 3, 4, 5, 6});
    EXPECT_EQ(got, (Floats{109, 105, 145, 125}));
}

TEST(WholeArrays, AStencilIsRightAtEveryEdge) {
    const Kernel kernel = compile(R"(float f(const float u[][]) {
        int r = index(0), c = index(1);
        float inner = c > 0 && r + 1 < u.length() ? u[r + 1][c - 1] : -1;
        return clamped(u, r - 1, c) + 2 * clamped(u, r, c + 2) + 4 * clamped(u, r, c - 1) + inner + u[0].length();
    })");
    const Array source = device().upload(counting<float>(7UL * 203)).reshaped({7, 203});
    for (const Array& u : {source, source.transposed()}) {
        const std::int64_t rows = u.shape()[0];
        const std::int64_t columns = u.shape()[1];
        const Floats values = u.to_vector<float>();
        const auto at = [&](std::int64_t r, std::int64_t c) {
            return values[std::clamp<std::int64_t>(r, 0L, rows - 1) * columns +
                          std::clamp<std::int64_t>(c, 0L, columns - 1)];
        };
        Floats expected;
        for (std::int64_t r = 0; r < rows; ++r) {
            for (std::int64_t c = 0; c < columns; ++c) {
                expected.push_back(at(r - 1, c) + 2 * at(r, c + 2) + 4 * at(r, c - 1) +
                                   (c > 0 && r + 1 < rows ? at(r + 1, c - 1) : -1) + columns);
            }
        }
        EXPECT_EQ(kernel.evaluate(u, Over{u.shape()})[0].to_vector<float>(), expected);
    }
}

TEST(WholeArrays, AClampedIndexIsRightForAnyShiftAndBounds) {
    const Kernel kernel =
        compile(R"(int f(const int u[], int shift, int low, int high, int skipped) {
        int i = index() + shift;
        return u[min(max(i, low), high)] + (index() % 5 == skipped ? -1 : 256 * u[min(max(min(i, high) - 1, low), 98) + 1]);
    })");
    const Array u = device().upload(counting<int>(100));
    constexpr int count = 77;
    for (const int shift : {0, -3, 40, -200, 200, INT32_MAX - 10, INT32_MIN + 5}) {
        for (const auto& [low, high, skipped] : {std::array{0, 98, 9}, std::array{5, 9, 0},
                                                 std::array{7, 7, 1}, std::array{60, 20, 4}}) {
            Ints expected;
            for (int place = 0; place < count; ++place) {
                const auto i = static_cast<int>(std::int64_t{place} + shift);
                const auto below = static_cast<int>(std::int64_t{std::min(i, high)} - 1);
                const int second = std::min(std::max(below, low), 98) + 1;
                expected.push_back(std::min(std::max(i, low), high) +
                                   (place % 5 == skipped ? -1 : 256 * second));
            }
            EXPECT_EQ(
                kernel.evaluate(u, shift, low, high, skipped, Over{{count}})[0].to_vector<int>(),
                expected)
                << shift << ", " << low << ", " << high;
        }
    }
}

TEST(WholeArrays, AnIndexOutOfRangeFailsNamingTheArray) {
    const Kernel kernel = compile(
        "float f(int r, int c, const float image[][]) { return r == 99 ? 0 : image[r][c]; }");
    const Array image = device().upload(counting<float>(6)).reshaped({2, 3});
    EXPECT_EQ(kernel.evaluate(Ints{1, 99}, Ints{2, 1 << 30}, image)[0].to_vector<float>(),
              (Floats{5, 0}));
    for (const auto& [r, c] : {std::pair{2, 0}, {0, 3}, {-1, 0}, {1, -1}, {INT32_MAX, INT32_MIN}}) {
        const Ints rows{0, r};
        const Ints columns{0, c};
        EXPECT_TRUE(fails(ErrorKind::run, "out of range for 'image'",
                          [&] { kernel.evaluate(rows, columns, image)[0].to_vector<float>(); }));
    }
    EXPECT_TRUE(fails(ErrorKind::run, "'t', which is empty", [] {
        run<float>("float f(int i, const float t[]) { return clamped(t, i); }", Ints{0}, Floats{});
    }));
    // The check is dropped only while the array is as long as the launch.
    const Kernel own = compile("float f(const float t[]) { return t[index()]; }");
    EXPECT_EQ(own.evaluate(Floats{1, 2}, Over{{2}})[0].to_vector<float>(), (Floats{1, 2}));
    EXPECT_TRUE(fails(ErrorKind::run, "out of range for 't'",
                      [&] { own.evaluate(Floats{1, 2}, Over{{3}}); }));
}

TEST(WholeArrays, AnIndexMayWrapOnItsWay) {
    const Ints got = run<int>(R"(int f(int i, int n, const int t[]) {
        int sum = 0;
        for (int k = 0; k < n; k++) { i += int(0x80000000u); if (i >= 0 && i < t.length()) sum += t[i]; }
        return sum;
    })",
                              Ints{INT32_MIN + 2, 1, 9}, 3, Ints{1, 10, 100});
    EXPECT_EQ(got, (Ints{200, 10, 0}));
}

TEST(WholeArrays, MayBeOverwrittenAsIfCopiedFirst) {
    const Array x = device().upload(counting<float>(5000));
    compile("float f(const float t[]) { return t[t.length() - 1 - index()]; }")(x, x);
    Floats expected = counting<float>(5000);
    std::ranges::reverse(expected);
    EXPECT_EQ(x.to_vector<float>(), expected);
}

TEST(LongRows, AreUsedWhereTheyLie) {
    const Array x = device().upload(counting<float>(3000)).reshaped({3, 1000});
    EXPECT_EQ(run<float>("float f(float row[1000], int k) { return row[k] + row[999]; }", x,
                         Ints{1, 2, 3}),
              (Floats{1000, 3001, 5002}));
    SKIP_WITHOUT_SCATTER();
    Floats y(3000, NAN);
    compile(
        "void f(float row[1000], out float y[1000]) { for (int i = 1; i < 1000; i++) y[i] = row[i "
        "- 1]; }")(x, y);
    Floats expected = counting(3000, -1.0F);
    expected[0] = expected[1000] = expected[2000] = 0;
    EXPECT_EQ(y, expected);
}

TEST(Scatter, StoresOnlyWhereItIsTold) {
    const Kernel kernel = compile(
        "void f(int to, inout int16 a[][]) { if (to >= 0) { a[to][index()] = to; a[to][index()] += "
        "40000; } }");
    std::vector<std::int16_t> a(200, 7);
    const Array view = Array::view(a.data(), {2, 100});
    Ints to(99, 1);
    to[5] = -1;
    if (!features().can_scatter) {
        EXPECT_TRUE(fails(ErrorKind::device, "cannot scatter, and the kernel writes into 'a'",
                          [&] { kernel(to, view); }));
        return;
    }
    kernel(to, view);
    for (std::size_t i = 0; i < a.size(); ++i)
        ASSERT_EQ(a[i], i < 100 || i == 105 || i == 199 ? 7 : -25535) << i;
    to[50] = 2;
    EXPECT_TRUE(fails(ErrorKind::run, "out of range for 'a'", [&] { kernel(to, view); }));
}

template <class T>
void expect_atomics(const std::string& type) {
    SCOPED_TRACE(type);
    const Kernel kernel = compile(
        "void f(int x, inout " + type + " sums[], inout " + type + " low[], inout " + type +
        " high[]) {"
        "atomicAdd(sums[x % 3], 2); atomicMin(low[x % 3], x - 5); atomicMax(high[x % 3], x); }");
    // Every other element, so that a store to a gap would show.
    std::vector<T> sums{1, 9, 1, 9, 1};
    std::vector<T> low(3, 50);
    std::vector<T> high{0, 0, 99999};
    kernel(counting<int>(30001, 6), Array::view(sums.data(), {3}, {2}), low, high);
    EXPECT_EQ(sums, (std::vector<T>{20003, 9, 20001, 9, 20001}));
    EXPECT_EQ(low, (std::vector<T>{1, 2, 3}));
    EXPECT_EQ(high, (std::vector<T>{30006, 30004, 99999}));
}

TEST(Atomics, LoseNoUpdate) {
    SKIP_WITHOUT_SCATTER();
    expect_atomics<int>("int");
    expect_atomics<unsigned>("uint");
    expect_atomics<float>("float");
    if (!features().has_long_atomics) {
        EXPECT_TRUE(fails(ErrorKind::device, "no 64-bit atomics",
                          [] { expect_atomics<std::int64_t>("long"); }));
        return;
    }
    expect_atomics<std::int64_t>("int");
    expect_atomics<double>("double");
}

TEST(Atomics, TallyIntoArraysOfAnyLength) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel = compile(
        "int f(int x, inout float sums[]) { atomicAdd(sums[x % sums.length()], 1); return -x; }");
    // Around what a group's memory holds, and more elements than its threads take in one turn.
    const int count = device_id().starts_with("cuda") ? 3'000'001 : 40'001;
    const Ints x = counting<int>(count);
    for (const int length : {1, 257, 8192, 8193}) {
        Floats sums(length, 1);
        Ints y(count);
        kernel(x, Array::view(&sums.back(), {length}, {-1}), y);
        for (int i = 0; i < length; ++i)
            ASSERT_EQ(sums[length - 1 - i], 1 + count / length + (i < count % length)) << length;
        for (int i = 0; i < count; ++i) ASSERT_EQ(y[i], -i) << length;
    }
}

TEST(Atomics, TallyIntoAViewAtAnyAddressAndLeaveItsNeighbours) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel = compile("void f(int x, inout int most[]) { atomicMax(most[x % 8], x); }");
    Ints x = counting<int>(4000);
    std::erase_if(x, [](int value) { return value % 8 == 2; });
    for (const int first : {1, 2}) {
        Ints most(11, -5);
        Ints expected = most;
        for (const int value : x) expected[first + value % 8] = value;
        kernel(x, std::span(most).subspan(first, 8));
        EXPECT_EQ(most, expected) << first;
    }
}

TEST(Atomics, ReportAStrayTally) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel = compile("void f(int x, inout int sums[]) { atomicAdd(sums[x], 1); }");
    Ints x(5000);
    Ints sums(4);
    x[1234] = 4;
    EXPECT_TRUE(fails(ErrorKind::run, "out of range for 'sums'", [&] { kernel(x, sums); }));
}

TEST(Atomics, KeepNothingFromEarlierCallsEvenFailedOnes) {
    SKIP_WITHOUT_SCATTER();
    const Kernel add = compile("void f(int x, inout int sums[]) { atomicAdd(sums[x], 1); }");
    const Kernel least = compile("void f(int x, inout int low[]) { atomicMin(low[x], x + 1); }");
    for (const int length : {4, 4, 5, 3}) {
        Ints x(40'000, 1);
        Ints sums(length);
        Ints low(length, 9);
        add(x, sums);
        least(x, low);
        for (int i = 0; i < length; ++i) {
            EXPECT_EQ(sums[i], i == 1 ? 40'000 : 0) << length;
            EXPECT_EQ(low[i], i == 1 ? 2 : 9) << length;
        }
        x.back() = length;
        EXPECT_TRUE(fails(ErrorKind::run, "out of range for 'sums'", [&] { add(x, sums); }));
    }
}

TEST(Atomics, HeedAConditionThatHoldsForLongStretches) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel =
        compile("void f(int i, inout int a[]) { if (i % 300 < 250) atomicAdd(a[i % 7], i); }");
    for (const int count : {5, 201, 1003}) {
        Ints got(7);
        Ints expected(7);
        for (int i = 0; i < count; ++i) expected[i % 7] += i % 300 < 250 ? i : 0;
        kernel(counting<int>(count), got);
        EXPECT_EQ(got, expected) << count;
    }
}

TEST(Atomics, InARowKeepTheirOrderAndTheirConditions) {
    SKIP_WITHOUT_SCATTER();
    const Kernel kernel = compile(R"(void f(int i, inout ivec3 sums[], inout int marks[]) {
        atomicAdd(sums[i % 2], ivec3(i, 1, 2));
        if (i % 3 == 0) atomicAdd(sums[2], ivec3(1, 2, 3));
        atomicAdd(marks[i], 5);
        atomicMin(marks[i], 3);
        for (int k = 0; k < i % 4; k++) atomicAdd(marks[i], 10);
        marks[i] *= 2;
    })");
    constexpr int count = 1001;
    Ints sums(9);
    Ints marks(count);
    kernel(counting<int>(count), Array::view(sums.data(), {3, 3}), marks);
    EXPECT_EQ(sums, (Ints{250500, 501, 1002, 250000, 500, 1000, 334, 668, 1002}));
    for (int i = 0; i < count; ++i) ASSERT_EQ(marks[i], 6 + 20 * (i % 4)) << i;
}

TEST(Atomics, GiveTheValueThatTheyReplaced) {
    SKIP_WITHOUT_SCATTER();
    Ints count{0};
    Ints kept(334, -1);
    const auto got = compile(
                         "void f(int x, inout int count[], inout int kept[], out(sum) int seen) { "
                         "seen = 1; if (x % 3 == 0) kept[atomicAdd(count[0], 1)] = x / 3; }")
                         .evaluate(counting<int>(1001), count, kept);
    std::ranges::sort(kept);
    EXPECT_EQ(count, Ints{334});
    EXPECT_EQ(kept, counting<int>(334));
    EXPECT_EQ(got[2].to_vector<int>(), Ints{1001});
}

TEST(Atomics, KeepNanAndSubnormals) {
    SKIP_WITHOUT_SCATTER();
    Floats a{1, 0};
    compile(
        "void f(float x, float tiny, inout float a[]) { atomicMax(a[0], x); atomicAdd(a[1], tiny); "
        "}")(Floats{2, NAN, 7}, 0x1p-140F, a);
    EXPECT_TRUE(std::isnan(a[0]));
    EXPECT_TRUE(a[1] == 0x3p-140F || features().flushes_subnormals) << a[1];
}

TEST(Print, WritesLinesInOrderOnTheHost) {
    const Kernel kernel = compile(R"(float f(float x) {
        if (x != 2) print("%d: %6.2f|%-4x|{} {} 100%%", index(), x, 255, vec2(x, 0.1), x > 2);
        return x;
    })");
    if (!features().can_print) {
        EXPECT_TRUE(fails(ErrorKind::device, "cannot print", [&] { kernel.evaluate(Floats{1}); }));
        return;
    }
    testing::internal::CaptureStderr();
    kernel.evaluate(Floats{1.5, 2, 3});
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "0:   1.50|ff  |(1.5, 0.1) false 100%\n2:   3.00|ff  |(3, 0.1) true 100%\n");
}

}  // namespace

}  // namespace fw::test
