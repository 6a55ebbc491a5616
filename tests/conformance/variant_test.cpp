// Every way that a device offers to run a kernel.
#include "api/internals.h"
#include "harness/harness.h"

namespace fw::test {
namespace {

std::vector<Tuning> tunings_of(const std::string& text, std::span<const Arg> inputs) {
    std::vector<runtime::Argument> arguments;
    std::vector<runtime::Array> results;
    runtime::Explanation explanation;
    runtime::Call call;
    Internals::unwrap(inputs, arguments, call);
    call.results = &results;
    call.explanation = &explanation;
    runtime::Kernel(text, {.device = device_id()}).run(call);
    return explanation.launches.at(0).candidates;
}

/// The inputs are `widths[i]` floats for each element, and then the scalar 3.
void expect_all_agree(const std::string& text, const std::vector<int>& widths) {
    std::vector<Floats> arrays;
    const auto inputs_for = [&](int count) {
        arrays.clear();
        for (const int width : widths) {
            arrays.push_back(counting(static_cast<std::size_t>(count) * width,
                                      static_cast<float>(arrays.size())));
        }
        std::vector<Arg> args(arrays.begin(), arrays.end());
        args.emplace_back(3);
        return args;
    };
    for (const Tuning& tuning : tunings_of(text, inputs_for(100))) {
        const Kernel pinned(text, {.device = device_id(), .variant = tuning.name()});
        // Around a vertex of 16 vectors, and a row of a texture.
        for (const int count : {3, 63, 64, 65, 8192, 8192 + 2051}) {
            const std::vector<Arg> inputs = inputs_for(count);
            const auto expected = Kernel(text, {.device = "reference"}).evaluate_list(inputs);
            const auto got = pinned.evaluate_list(inputs);
            for (std::size_t i = 0; i < got.size(); ++i) {
                ASSERT_EQ(got[i].to_vector<float>(), expected[i].to_vector<float>())
                    << tuning.name() << ", " << count;
            }
        }
    }
}

TEST(Variants, OneToOne) {
    expect_all_agree("float f(float x, float k) { return k * x - index(); }", {1});
    expect_all_agree("vec4 f(vec4 a, float k) { return a.yxwz + k; }", {4});
}

TEST(Variants, ManyToMany) {
    expect_all_agree("a = x + y; b = x - k; c = -y; d = 2*x; e = y + k", {1, 1});
    expect_all_agree(
        "vec2 f(vec3 p, float s, float k, out vec3 q) { q = p.zxy + s; return p.xz * k; }", {3, 1});
}

TEST(Variants, WithLoopsAndChecks) {
    expect_all_agree(
        "vec2 f(vec2 p, int n) { for (int i = 0; i < n; i++) p = p.yx + vec2(i, index()); return "
        "p; }",
        {2});
    expect_all_agree(R"(float f(float x, int n) {
        float a[4];
        for (int i = 0; i < n; i++) a[int(x + i) & 3] += i + 1;
        return a[n];
    })",
                     {1});
}

TEST(Variants, WithWholeArrays) {
    expect_all_agree(
        "float f(float x, const float t[], float k) { return k * t[index()] + x - clamped(t, "
        "index() + 1); }",
        {1, 1});
    expect_all_agree(
        "vec2 f(vec2 p, const float t[], int n) { for (int j = 0; j < n; j++) p += vec2(clamped(t, "
        "j), t[index()]); return p; }",
        {2, 1});
}

TEST(Variants, ScanningViewsOfEveryLength) {
    const std::string text = R"(float f(float x, const float t[]) {
        for (int j = 0; j < t.length(); j++) x += t[j];
        return x;
    })";
    const Array all = device().upload(counting<float>(2002));
    const Floats x{0, 1, 2};
    for (const Tuning& tuning : tunings_of(text, std::vector<Arg>{x, all})) {
        const Kernel pinned(text, {.device = device_id(), .variant = tuning.name()});
        const auto sum_over = [&](const Array& t) {
            return pinned.evaluate(x, t)[0].to_vector<float>()[1] - 1;
        };
        EXPECT_EQ(sum_over(all), 2001 * 1001) << tuning.name();
        EXPECT_EQ(sum_over(all.slice(0, 2001, 1001, -2)), 1001 * 1001) << tuning.name();
    }
    EXPECT_EQ(run<float>(text, x, all.slice(0, 5, 0)), x);
}

TEST(Variants, MoreInputsThanAVertexHasAttributes) {
    expect_all_agree(
        "float f(vec4 a, vec4 b, vec3 c, vec4 d, vec2 e, float g, float k) {"
        "return a.x + b.y - c.z + d.w - e.y + g * k; }",
        {4, 4, 3, 4, 2, 1});
}

TEST(Variants, TuningLeavesTheCallersArraysAlone) {
    const Kernel kernel("void f(inout float x) { x += 1; }",
                        {.device = device_id(), .variant = "tune"});
    const Array x = device().upload(counting<float>(70001));
    kernel(x.slice(0, 1, 70000));
    Floats expected = counting(70001, 1.0F);
    expected[0] = 0;
    EXPECT_EQ(x.to_vector<float>(), expected);
}

}  // namespace
}  // namespace fw::test
