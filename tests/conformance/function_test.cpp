// Function form: parameters, vectors, literals and shaders.
#include <cmath>

#include "harness/harness.h"

namespace fw::test {
namespace {

TEST(Function, TheReturnValueIsTheFirstOutput) {
    const Kernel kernel =
        compile(R"(float f(out int unset, inout float total, float x, out float twice) {
        total += x; twice = 2 * x; return -x;
    })");
    EXPECT_EQ(kernel.inputs(), (std::vector<std::string>{"total", "x"}));
    EXPECT_EQ(kernel.outputs(), (std::vector<std::string>{"result", "unset", "total", "twice"}));
    Floats total{10, 20};
    const auto results = kernel.evaluate(total, Floats{1, 2});
    EXPECT_EQ(results[0].to_vector<float>(), (Floats{-1, -2}));
    EXPECT_EQ(results[1].to_vector<int>(), (Ints{0, 0}));
    EXPECT_EQ(results[2].to_vector<float>(), (Floats{11, 22}));
    EXPECT_EQ(results[3].to_vector<float>(), (Floats{2, 4}));
    EXPECT_EQ(total, (Floats{11, 22}));
}

TEST(Function, AnyFunctionCanBeTheEntry) {
    const std::string text =
        "float first(float x) { return x + 1; } float last(float x) { return 2 * first(x); }";
    EXPECT_EQ(run<float>(text, 1), Floats{4});
    EXPECT_EQ(
        Kernel(text, {.device = device_id(), .entry = "first"}).evaluate(1)[0].to_vector<float>(),
        Floats{2});
}

TEST(Function, HelpersCopyInAndOut) {
    const std::string text = R"(
        float total(float a[3]) { a[0] += a[1]; return a[0] + a[2]; }
        void swap(inout float a, inout float b) { float t = a; a = b; b = t; }
        vec3 f(float x) {
            float a[3] = float[](x, 2, 3);
            vec3 r = vec3(total(a), a[0], 0);
            swap(r.y, r[2]);
            return r;
        })";
    EXPECT_EQ(run<float>(text, 1), (Floats{6, 0, 1}));
}

TEST(Function, UnsuffixedLiteralsAreDoubleBesideADouble) {
    SKIP_WITHOUT(DType::float64);
    const std::string text = R"(void f(double d, float x, out double r[6]) {
        r[0] = 0.1; r[1] = d * (1.0 / 3.0); r[2] = 0.1f; r[3] = x * 0.1; r[4] = sqrt(2.0); r[5] = x > 0 ? 0.1 : d;
    })";
    EXPECT_EQ(run<double>(text, 1, 1), (Doubles{0.1, 1.0 / 3, 0.1F, 0.1F, std::sqrt(2.0), 0.1}));
}

TEST(Function, NamesThatDriversReserveAreOrdinary) {
    const std::string text = R"(float f(float half, float thread, float kernel, out float output) {
        float count = 1, rest = 2, v0 = 3, main = 4, sin = 5, index = 6, flat = 7;
        output = half + thread + kernel;
        return count + rest + v0 + main + sin + index + flat + sin(0.0);
    })";
    const auto results = compile(text).evaluate(Floats{1}, 2, 3);
    EXPECT_EQ(results[0].to_vector<float>(), Floats{28});
    EXPECT_EQ(results[1].to_vector<float>(), Floats{6});
}

TEST(Vectors, SwizzleAndConstruct) {
    const Floats a = counting(8, 1.0F);
    EXPECT_EQ(run<float>("vec4 f(vec4 a) { return vec4(-a.y, a.x, -a.w, a.z); }", a),
              (Floats{-2, 1, -4, 3, -6, 5, -8, 7}));
    EXPECT_EQ(
        run<float>(
            "vec4 f(vec4 a) { a.wx = a.rg * 10; a.zy.x++; return vec4(a.xx.y, vec3(a.tpqq)); }", a),
        (Floats{20, 2, 4, 10, 60, 6, 8, 50}));
    EXPECT_EQ(
        run<int>("ivec2 f(vec2 a, uvec2 b) { return (ivec2(a) << 1) + ivec2(b % 4u); }", a, 7),
        (Ints{5, 7, 9, 11, 13, 15, 17, 19}));
    EXPECT_EQ(run<float>("float f(vec4 a, int i) { return a.wzy[i]; }", a, Ints{0, 2}),
              (Floats{4, 6}));
}

TEST(Vectors, BoolVectors) {
    const std::string text = R"(void f(vec3 a, out bvec3 low, out vec3 mixed, out bvec4 facts) {
        low = lessThan(a, vec3(2));
        mixed = mix(a, vec3(-1), not(low));
        facts = bvec4(any(low), all(low), a == a.xyz, a != a.zyx);
    })";
    const auto results = compile(text).evaluate(Floats{1, 2, 3});
    EXPECT_EQ(results[0].to_vector<bool>(), (Bools{true, false, false}));
    EXPECT_EQ(results[1].to_vector<float>(), (Floats{1, -1, -1}));
    EXPECT_EQ(results[2].to_vector<bool>(), (Bools{true, false, true, true}));
}

TEST(Vectors, GlslFunctions) {
    const std::string text = R"(void f(vec3 a, out float r[16]) {
        vec3 up = vec3(0, 1, 0);
        float whole, part = modf(-a.x / 2, whole);
        r = float[](length(a), distance(a, a.yxz), dot(a, up), cross(a, up).z, normalize(a).y, reflect(a, up).y,
                    refract(-up, up, 0.5).y, faceforward(up, a, up).y, mod(-a.x, 2.0), fract(a.x / 4),
                    mix(a.x, a.y, 0.25), smoothstep(2.0, 6.0, a.y), step(3.5, a).y + clamp(a, 1.0, 2.0).z,
                    whole + 10 * part, radians(180.0) - atan(a.z, -a.x), uintBitsToFloat(floatBitsToUint(a.x) + 0x800000u));
    })";
    const Floats got = run<float>(text, Floats{3, 4, 0});
    const Floats expected{5, 1.41421356F, 4, 3, 0.8F, -4, -1, -1, 1, 0.75, 3.25, 0.5, 2, -6, 0, 6};
    for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(got[i], expected[i], 1e-6) << i;
}

TEST(Vectors, TheLastAxisHoldsTheComponents) {
    const Kernel kernel =
        compile("void f(vec3 p, vec3 d, out float s, out vec2 q) { s = dot(p, d); q = p.zx; }");
    const Floats points = counting<float>(12);
    const Floats direction{1, 0, 1};
    const auto shaped = kernel.evaluate(Array::view(points.data(), {2, 2, 3}), direction);
    EXPECT_EQ(shaped[0].shape(), (Shape{2, 2}));
    EXPECT_EQ(shaped[0].to_vector<float>(), (Floats{2, 8, 14, 20}));
    EXPECT_EQ(shaped[1].shape(), (Shape{2, 2, 2}));
    const auto flat = kernel.evaluate(points, direction);
    EXPECT_EQ(flat[1].shape(), Shape{8});
    EXPECT_EQ(flat[1].to_vector<float>(), (Floats{2, 0, 5, 3, 8, 6, 11, 9}));
    const auto by_columns =
        kernel.evaluate(Array::view(points.data(), {3, 4}).transposed(), direction);
    EXPECT_EQ(by_columns[0].to_vector<float>(), (Floats{8, 10, 12, 14}));
}

TEST(Vectors, EveryWidthAtEveryLength) {
    for (const int width : {2, 3, 4, 7}) {
        const std::string w = std::to_string(width);
        const Kernel reverse =
            compile("void f(float a[" + w + "], out float r[" + w +
                    "]) {"
                    "for (int i = 0; i < a.length(); i++) r[i] = a[a.length() - 1 - i]; }");
        for (const int rows : {1, 5, 64, 131}) {
            const Floats in = counting<float>(static_cast<std::size_t>(rows) * width);
            Floats expected = in;
            for (auto row = expected.begin(); row != expected.end(); row += width)
                std::reverse(row, row + width);
            Floats got(in.size());
            reverse(in, got);
            ASSERT_EQ(got, expected) << width << " x " << rows;
        }
    }
}

TEST(Shader, ItsGlobalsAreItsParameters) {
    const Kernel kernel = compile(R"(#version 300 es
        #ifdef GL_ES
        precision highp float;
        #else
        not compiled
        #endif
        #define GAIN 2.0
        #define SCALED(v, s) ((v) * (s) * GAIN)
        layout(location = 0) in highp vec2 position;
        uniform float scale;
        out vec2 moved;
        flat out int number;
        invariant moved;
        float calls;

        vec2 shift(vec2);
        void main(void) {
            moved = shift(shift(SCALED(position, scale))) + calls;
            number = gl_VertexID;
            gl_Position = vec4(moved, 0.0, 1.0);
        }
        vec2 shift(vec2 p) { calls++; return p + vec2(100, 0); })");
    EXPECT_EQ(kernel.inputs(), (std::vector<std::string>{"position", "scale"}));
    const auto results = kernel.evaluate(Floats{1, 2, 3, 4}, 0.5);
    EXPECT_EQ(results[0].to_vector<float>(), (Floats{203, 4, 205, 6}));
    EXPECT_EQ(results[1].to_vector<int>(), (Ints{0, 1}));
}

}  // namespace
}  // namespace fw::test
