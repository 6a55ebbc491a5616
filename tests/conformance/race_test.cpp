// Elements that reach one place in a whole array.
#include <cmath>

#include "harness/harness.h"

namespace fw::test {
namespace {

class Races : public testing::Test {
protected:
    void SetUp() override {
        if (!features().can_scatter) GTEST_SKIP() << "the device cannot scatter";
    }
};

TEST_F(Races, AnUpdateOfASharedPlaceLosesNothing) {
    const Ints groups(1000);
    const auto updated = [&](const std::string& statement, int first) {
        Ints c{first};
        compile("void bump(inout int n) { n++; } void f(int g, inout int c[]) { " + statement +
                "; }")(groups, c);
        return c[0];
    };
    for (const char* statement :
         {"c[g] += 1", "c[g]++", "c[g] = 1 + c[g]", "c[0] -= -1", "bump(c[g])",
          "c[g] = max(c[g], index() + 1)", "c[g] += 1.5", "int old = c[0]; c[0] = old + 1"})
        EXPECT_EQ(updated(statement, 0), 1000) << statement;
    EXPECT_EQ(updated("c[g] |= 1 << index() % 20", 0), (1 << 20) - 1);
    EXPECT_EQ(updated("c[g] *= index() % 100 == 7 ? 2 : 1", 1), 1024);

    Floats sums(4);
    compile("void f(int g, inout vec2 s[]) { s[g] += vec2(1, 2) * (g + 1.0); }")(groups, sums);
    EXPECT_EQ(sums, (Floats{1000, 2000, 0, 0}));
}

TEST_F(Races, AnUpdateGivesTheValueThatItReplaced) {
    Ints count{0};
    Ints slots = run<int>("int f(inout int count[]) { return count[0]++; }", count, Over{{500}});
    std::ranges::sort(slots);
    EXPECT_EQ(slots, counting<int>(500));
}

TEST_F(Races, APlaceIsAnElementsOwnOnlyIfNoOtherAxisIsLong) {
    const std::string text = "void f(float x, inout float rows[]) { rows[index(0)] += x; }";
    const Floats ones(200, 1);
    Floats rows(2);
    compile(text)(Array::view(ones.data(), {2, 100}), rows);
    EXPECT_EQ(rows, (Floats{100, 100}));
    // This precision has no atomics on floats, so these show that none was needed.
    const auto without_atomics = [](const std::string& own) {
        return compile(own, Precision::reproducible);
    };
    without_atomics(text)(Floats{1, 2}, rows);
    without_atomics("void f(inout float a[]) { int i = 2 * index(); a[i] += 1; a[i + 1] *= 2; }")(
        rows, Over{{1}});
    without_atomics(
        "void f(inout float a[]) { for (int i = 1; i < a.length(); i++) a[i] += a[i - 1]; }")(rows);
    EXPECT_EQ(rows, (Floats{102, 306}));
    Floats pairs{1, 2, 3, 4};
    without_atomics("void f(inout float a[]) { int i = 2 * index(); a[i] += a[i + 1]; }")(
        pairs, Over{{2}});
    EXPECT_EQ(pairs, (Floats{3, 2, 7, 4}));
}

TEST_F(Races, ThoseThatAreCertainAreRefused) {
    for (const char* text :
         {"void f(float x, inout float y[]) { int i = index(); if (i > 0) y[i] = y[i - 1] + x; }",
          "void f(int n, inout float y[]) { int i = index(); y[i] = y[(i + n - 1) % n]; }",
          "void f(inout float y[]) { int i = index(); if (i == 0) return; y[i] += y[i - 1]; }",
          "void f(inout float y[][]) { int r = index(0), c = index(1); y[r][c] = clamped(y, r, c + "
          "1); }"})
        EXPECT_TRUE(fails(ErrorKind::kernel, "'y' that another element writes", [&] {
            compile(text);
        })) << text;
    std::vector<std::uint8_t> bytes(1);
    EXPECT_TRUE(fails(ErrorKind::kernel, "uint8 has no atomics", [&] {
        compile("void f(int g, inout uint8 c[]) { c[g] += 1; }")(Ints(9), bytes);
    }));
}

TEST_F(Races, CheckNamesTheOthers) {
    const Kernel red_black = compile(R"(void f(inout float y[]) {
        int i = index();
        if (i % 2 == 1) y[i] = y[i - 1];
    })");
    Floats y = counting<float>(6);
    EXPECT_FALSE(check(red_black, {y, Over{{6}}}).outputs[0].race);
    red_black(y, Over{{6}});
    EXPECT_EQ(y, (Floats{0, 0, 2, 2, 4, 4}));

    const Kernel racy = compile("void f(int g, inout int c[]) { int old = c[g]; c[g] = old + 1; }");
    Ints counts(3);
    EXPECT_EQ(check(racy, {Ints{0, 1, 2}, counts}).max_ulp(), 0);
    const Accuracy found = check(racy, {Ints{0, 2, 1, 2}, counts});
    EXPECT_NE(found.text().find("element 3 reads c[2] here, which element 1 writes"),
              std::string::npos)
        << found.text();
    EXPECT_TRUE(std::isinf(found.max_ulp()));
    EXPECT_EQ(check(compile("void f(int g, inout int c[]) { c[g] ^= index(); }"), {Ints(7), counts})
                  .max_ulp(),
              0);
}

}  // namespace
}  // namespace fw::test
