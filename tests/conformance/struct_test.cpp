// Structs, matrices and complex numbers, as variables and as elements.
#include "harness/harness.h"
#include "harness/particle.h"

namespace fw::test {
namespace {

using Complexes = std::vector<std::complex<float>>;

const std::string particle =
    "struct Origin { int source; bool is_new; };"
    "struct Particle { vec3 position; float mass; Origin origin; };";

TEST(Structs, AreChangedWhereTheyLie) {
    const Kernel step = compile(particle + R"(float step(inout Particle p, float dt) {
        p.position.y += dt / p.mass;
        if (p.origin.is_new) p.origin = Origin(-p.origin.source, false);
        return p.mass;
    })");
    const std::vector<Particle> expected{{{1, 4, 3}, 4, {-5, false}, 6},
                                         {{-1, -1, -3}, 8, {7, false}, 9}};
    std::vector all = two_particles();
    const Array resident = device().upload(all);
    Floats masses(2);
    step(all, 8, masses);
    EXPECT_EQ(all, expected);
    EXPECT_EQ(masses, (Floats{4, 8}));
    step.evaluate(resident, 8);
    EXPECT_EQ(resident.to_vector<Particle>(), expected);
    EXPECT_EQ(step.inputs(), (std::vector<std::string>{"p", "dt"}));
}

TEST(Structs, MayBeWholeArraysSingleValuesAndResults) {
    const Kernel kernel =
        compile(particle + R"(Particle f(int i, const Particle all[], Particle other) {
        Particle p = all[i];
        p.position += other.position * all.length();
        return p;
    })");
    const std::vector all = two_particles();
    const Array made = kernel.evaluate(Ints{1, 0, 1}, all, all[0])[0];
    EXPECT_EQ(made.shape(), Shape{3});
    EXPECT_EQ(made.field("position").to_vector<float>(), (Floats{1, 2, 3, 3, 6, 9, 1, 2, 3}));
    EXPECT_EQ(made.field("origin.source").to_vector<int>(), (Ints{7, 5, 7}));
}

TEST(Structs, AKernelTakesTheFieldsThatItNames) {
    const std::vector all = two_particles();
    EXPECT_EQ(run<float>("struct S { float mass; }; float f(S s) { return s.mass; }", all),
              (Floats{4, 8}));
    EXPECT_TRUE(fails(
        ErrorKind::argument, "'charge' of 's', but its fields are position, mass",
        [&] { run<float>("struct S { float charge; }; float f(S s) { return s.charge; }", all); }));
    EXPECT_TRUE(fails(ErrorKind::argument, "with the shape", [&] {
        run<float>("struct S { float position; }; float f(S s) { return s.position; }", all);
    }));
    EXPECT_TRUE(fails(ErrorKind::argument, "its fields are", [&] { run<float>("x + 1", all); }));
}

TEST(Matrices, HaveColumnsAsInGlsl) {
    const Floats got = run<float>(R"(void f(float a, out float r[18]) {
        mat2 m = mat2(a, 2, 3, 4);
        mat3x2 wide = mat3x2(1, 2, 3, 4, 5, 6);
        vec2 right = m * vec2(1, 10), left = vec2(1, 10) * m, long_way = wide * vec3(1, 10, 100);
        mat2 square = m * m, undone = inverse(m);
        m *= 2.0;
        r = float[](right.x, right.y, left.x, left.y, long_way.x, long_way.y, square[0].y, square[1][0],
                    undone[0][0], undone[1][0], determinant(m), transpose(wide)[1].z, outerProduct(right, vec3(1, 2, 3))[2].x,
                    mat3(m)[2][2], mat3(m)[2][0], matrixCompMult(m, m)[1].x,
                    determinant(mat4(2, 0, 1, 3, 0, 1, 4, 0, 5, 0, 0, 1, 1, 2, 0, a)), (inverse(mat3(a, 2, 0, 0, 1, 0, 3, 0, 2)) * vec3(4, 3, 2)).y);
    })",
                                  Floats{1});
    EXPECT_EQ(got,
              (Floats{31, 42, 21, 43, 531, 642, 10, 15, -2, 1.5, -8, 6, 93, 1, 0, 36, -108, 1}));
}

TEST(Matrices, AreTheLastAxesOfAnArray) {
    const std::vector<std::array<std::array<float, 2>, 2>> all{{{{1, 2}, {3, 4}}},
                                                               {{{0, 1}, {1, 0}}}};
    EXPECT_EQ(run<float>("float f(float m[2][2]) { return m[1][0]; }", all), (Floats{3, 1}));
    const Array twice = compile("mat2 f(mat2 m) { return m * m; }").evaluate(all)[0];
    EXPECT_EQ(twice.shape(), (Shape{2, 2, 2}));
    EXPECT_EQ(twice.to_vector<float>(), (Floats{7, 10, 15, 22, 1, 0, 0, 1}));
}

TEST(Packing, IsGlsls) {
    EXPECT_EQ(run<unsigned>(R"(uvec3 f(float a) {
        return uvec3(packHalf2x16(vec2(a, -2)), packUnorm2x16(vec2(0.25, 3 * a)), packSnorm2x16(vec2(-a, 0.25)));
    })",
                            Floats{1}),
              (std::vector<unsigned>{0xc0003c00, 0xffff4000, 0x20008001}));
    EXPECT_EQ(run<float>("vec4 f(uint u) { return vec4(unpackHalf2x16(u), unpackSnorm2x16(u << "
                         "1).y, unpackUnorm2x16(~0u).x); }",
                         std::vector<unsigned>{0xc0003c00}),
              (Floats{1, -2, -1, 1}));
}

TEST(Preprocessor, TestsExpressions) {
    EXPECT_EQ(run<int>("#define N 3\n#if N * 2 > 5 && !defined(M) || 1 / 0\n#define R 1\n#elif "
                       "1\n#define R 2\n#endif\n"
                       "int f(int x) { return R; }",
                       Ints{0}),
              Ints{1});
}

TEST(Complex, NumbersAreElementsAndArguments) {
    const Complexes z{{3, 4}, {0, -2}};
    const auto got = compile("a = z * w + 1j; b = abs(z); c = sum(conj(z))")
                         .evaluate(z, std::complex<double>(0, 2));
    EXPECT_EQ(got[0].to_vector<std::complex<float>>(), (Complexes{{-8, 7}, {4, 1}}));
    EXPECT_EQ(got[1].to_vector<float>(), (Floats{5, 2}));
    EXPECT_EQ(got[2].to_vector<std::complex<float>>(), (Complexes{{3, -2}}));
    EXPECT_TRUE(fails(ErrorKind::argument, "'result' is complex", [&] {
        Floats real(2);
        compile("2 * z")(z, real);
    }));
}

TEST(Complex, MatricesMultiply) {
    const Complexes a{{1, 1}, {2, 0}, {0, -1}, {3, 2}};
    const Array matrix = Array::view(a.data(), {2, 2});
    EXPECT_EQ(matmul(matrix, matrix, {.device = device_id()}).to_vector<std::complex<float>>(),
              (Complexes{{0, 0}, {8, 6}, {3, -4}, {5, 10}}));
}

}  // namespace
}  // namespace fw::test
