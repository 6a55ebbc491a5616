#include <random>
#include "harness/bound.h"
#include "harness/harness.h"
#include "ir/passes.h"

namespace fw::test {
namespace {

bool has_checks(const std::string& text) {
    return !ir::drop_needless_checks(bound_function(text)).faults.empty();
}

bool can_fault(const std::string& body) {
    return has_checks(
        "void f(const float t[], const float u[][], int k, uint8 byte, out float y, out int z) { "
        "int i = "
        "index(), r = index(0), c = index(1); float a[256]; z = r + c;" +
        body + "}");
}

TEST(Checks, AreDroppedWhereProved) {
    for (const char* body :
         {"y = u[r][c];", "y = clamped(t, k) + clamped(u, r - 1, k);",
          "a[byte] = 1; y = a[k & 255] + a[uint(k) % 200u];",
          "for (int j = 0; j < t.length(); j++) y += t[j];",
          "for (int j = t.length() - 1; j >= 1; j--) y += t[j - 1];",
          "if (k >= 0 && k < t.length()) y = t[k];",
          "y = t[clamp(k, 0, t.length() - 1)] + t[i % t.length()];",
          "if (r > 0 && c < size(1) - 1) y = u[r - 1][c + 1];",
          "if (r == 0 || r == size(0) - 1) return; y = u[r - 1][c] + u[r + 1][c];"}) {
        EXPECT_FALSE(can_fault(body)) << body;
    }
}

TEST(Checks, StayWhereAnIndexCouldStray) {
    for (const char* body :
         {"y = t[i];", "y = u[c][r];", "y = u[r][c + 1];", "y = a[k & 256];", "y = a[k % 200];",
          "y = t[abs(k) % t.length()];", "for (int j = 0; j <= t.length(); j++) y += t[j];",
          "for (int j = k; j < t.length(); j++) y += t[j];",
          "for (int j = 0; j < t.length(); j += k) y += t[j];", "if (k < t.length()) y = t[k];",
          "if (k >= 0 || k < t.length()) y = t[k];", "if (k >= 0 && k + 1 < t.length()) y = t[k];",
          "if (r != 1) y = u[r - 1][c];", "if (r > 0) y = 1; else y = u[r - 1][c];"}) {
        EXPECT_TRUE(can_fault(body)) << body;
    }
}

int bounds_left(const std::string& index) {
    const ir::Function function = ir::drop_needless_checks(
        bound_function("float f(const float u[], int k) { return clamped(u, " + index + "); }"));
    int count = 0;
    function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
        count += inst.op == ir::Op::min || inst.op == ir::Op::max ? 1 : 0;
    });
    return count;
}

TEST(Clamps, KeepOnlyTheSidesThatCanBite) {
    EXPECT_EQ(bounds_left("index()"), 0);
    EXPECT_EQ(bounds_left("index() - 1"), 1);
    EXPECT_EQ(bounds_left("index() + 1"), 1);
    // This one can wrap.
    EXPECT_EQ(bounds_left("index() + 2"), 2);
    EXPECT_EQ(bounds_left("k"), 2);
}

/// In a pattern, E is an expression, L a leaf and C a condition.
std::string expand(std::string_view pattern, std::mt19937& random, int depth) {
    static const std::vector<std::string_view> leaves{"k", "k", "j", "index()", "n",         "n",
                                                      "0", "1", "2", "-1",      "2147483647"};
    static const std::vector<std::string_view> nodes{"(E + L)",     "(E - L)",
                                                     "(E + 1)",     "(E - 1)",
                                                     "min(E, E)",   "max(E, E)",
                                                     "(E % E)",     "(E & E)",
                                                     "(E >> L)",    "(E / L)",
                                                     "(E * L)",     "clamp(E, 0, n - 1)",
                                                     "(C ? E : E)", "int(uint(E) % uint(E))"};
    static const std::vector<std::string_view> conditions{"E < E",    "E <= E",   "E != E",
                                                          "k >= 0",   "k < n",    "k + 1 < n",
                                                          "(C && C)", "(C || C)", "!(C)"};
    std::string text;
    for (const char symbol : pattern) {
        const bool is_leaf = symbol == 'L' || (symbol == 'E' && (depth <= 0 || random() % 2 == 0));
        const auto& choices = is_leaf ? leaves : (symbol == 'E' ? nodes : conditions);
        const std::size_t count = symbol == 'C' && depth <= 0 ? 6 : choices.size();
        text += is_leaf || symbol == 'E' || symbol == 'C'
                    ? expand(choices[random() % count], random, depth - 1)
                    : std::string(1, symbol);
    }
    return text;
}

TEST(Checks, ThatAreDroppedNeverFailOnRandomPrograms) {
    const Ints values{INT32_MIN, INT32_MIN + 1, -2, -1, 0, 1, 2, 3, 4, 5, INT32_MAX - 1, INT32_MAX};
    std::mt19937 random(1);
    int proved = 0;
    for (int trial = 0; trial < 3000; ++trial) {
        const std::string text = expand(
            "float f(int k, const float t[]) { int n = t.length(), j = 0, m = 0; float y = 0;"
            "for (j = L; j < L && m++ < 9; j++) if (C && C) y += t[E]; return y; }",
            random, 2);
        if (has_checks(text)) continue;
        ++proved;
        const Kernel checked(text, {.device = "reference"});
        for (const std::size_t length : {1, 4}) {
            for (const int k : values)
                ASSERT_NO_THROW(checked.evaluate(Ints(length, k), Floats(length)))
                    << text << " at " << k;
        }
    }
    EXPECT_GT(proved, 300);
}

TEST(Clamps, ThatAreDroppedChangeNothingOnRandomPrograms) {
    const Ints values{INT32_MIN, INT32_MIN + 1, -2, -1, 0, 1, 2, 3, INT32_MAX - 1, INT32_MAX};
    const Ints table(values.size());
    std::mt19937 random(2);
    for (int trial = 0; trial < 300; ++trial) {
        const std::string text = expand(
            "ivec2 f(int k, const int t[]) { int n = t.length(), j = t[0]; return ivec2(min(E, E), "
            "max(E, E)); }",
            random, 2);
        const auto on = [&](const char* device) {
            return Kernel(text, {.device = device}).evaluate(values, table)[0].to_vector<int>();
        };
        ASSERT_EQ(on("cpu"), on("reference")) << text;
    }
}

}  // namespace

}  // namespace fw::test
