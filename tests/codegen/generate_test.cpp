// What the generated code must contain to be fast. Whether it is right is for the conformance
// suite.
#include "codegen/llvm/generate.h"

#include "codegen/compile.h"
#include "codegen/source/grid.h"
#include "codegen/source/targets.h"
#include "export/sample.h"
#include "harness/harness.h"

namespace fw::test {
namespace {

using codegen::llvm::Isa;

Code code_for(const std::string& text, const Target& target,
              Precision precision = Precision::precise) {
    const Code launch = emit::sample_launches({text, {.precision = precision}}, target).at(0);
    return codegen::compile(launch.function, launch.variant, target);
}

std::string llvm_for(const std::string& text, Isa isa) {
    return code_for(text, cpu_target(isa)).source;
}

std::string cuda_for(const std::string& text, Precision precision = Precision::precise) {
    const std::string source = code_for(text, codegen::source::cuda_target(), precision).source;
    return source.substr(source.find("__global__"));
}

bool has(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

TEST(Llvm, IsAlreadyWideAndCallsNoLibrary) {
    for (const auto& [isa, fused] : {std::pair{Isa::neon, "@llvm.fma.v16f32"},
                                     {Isa::avx2, "@llvm.fma.v32f32"},
                                     {Isa::avx512, "@llvm.fma.v64f32"}}) {
        const std::string text = llvm_for("y = exp(x) * sin(x)", isa);
        EXPECT_TRUE(has(text, fused));
        EXPECT_TRUE(has(text, "!nontemporal"));
        EXPECT_FALSE(has(text, "llvm.sin") || has(text, "llvm.exp"));
    }
}

TEST(Llvm, KeepsRegistersInStepThroughAPolynomial) {
    for (const Isa isa : {Isa::sse2, Isa::avx2})
        EXPECT_TRUE(has(llvm_for("erfc(x)", isa), R"(asm "", "=v,=v,=v,=v,0,1,2,3")"));
    EXPECT_FALSE(has(llvm_for("3*x + 10", Isa::avx2), "asm"));
}

TEST(Llvm, MovesTheEndOfARowUnderAMaskWhereThatIsFast) {
    EXPECT_TRUE(has(llvm_for("x + 1", Isa::avx512), "masked.store"));
    EXPECT_TRUE(has(llvm_for("x + 1", Isa::avx2), "masked.load"));
    EXPECT_FALSE(has(llvm_for("x + 1", Isa::avx2), "masked.store"));
    EXPECT_FALSE(has(llvm_for("x + 1", Isa::neon), "masked"));
}

TEST(Llvm, ReadsAStencilAsVectors) {
    for (const char* stencil :
         {"float f(const float u[]) { return u[index() + 1] - u[index()]; }",
          "float f(const float u[][]) { return clamped(u, index(0) - 1, index(1) + 2); }",
          "sum(x * y)"}) {
        const std::string text = llvm_for(stencil, Isa::avx2);
        EXPECT_TRUE(has(text, "load <32 x float>")) << stencil;
        EXPECT_FALSE(has(text, "gather")) << stencil;
    }
    EXPECT_TRUE(
        has(llvm_for("float f(const float u[], int i) { return u[i]; }", Isa::avx2), "gather"));
}

std::size_t launches_of(const std::string& text) {
    return emit::sample_launches({text, {}}, codegen::source::cuda_target()).size();
}

TEST(Reductions, TakeTheFewestLaunches) {
    EXPECT_EQ(launches_of("_e = exp(x - max(x, axis=-1, keepdims=True)); p = _e / sum(_e, axis=-1, "
                          "keepdims=True)"),
              1);
    EXPECT_EQ(
        launches_of("m = mean(x, axis=1); s = std(x, axis=1); k = argmax(x, axis=1); y = 2 * x"),
        1);
    EXPECT_EQ(launches_of("a = sum(x, axis=1); b = a * w"), 2);
}

TEST(Reductions, ShareOneBlockOfPhiloxAmongFourNeighbours) {
    const auto upper_products = [](const std::string& text) {
        const ir::Function function = code_for(text, cpu_target(Isa::avx2)).function;
        int count = 0;
        function.walk(function.body, [&](ir::Value, const ir::Inst& inst) {
            count += inst.op == ir::Op::mul_high;
        });
        return count;
    };
    // One block in the loop that takes four at a time, and one for what it leaves.
    for (const std::string draw : {"random_uniform(1, 2)", "random_normal(1, 2)"})
        EXPECT_EQ(upper_products("sum(" + draw + ")"), 2 * upper_products(draw)) << draw;
}

TEST(Cuda, GuessesRootsOnlyWhereAWrongOneIsHarmless) {
    const auto guesses = [](const std::string& head, const std::string& step) {
        return has(cuda_for("float f(float x, int n, inout float all[]) { for (int i = 0; " + head +
                            "; i++) { x = rsqrt(x + 1); " + step + " } return x; }"),
                   "fast_rsqrt");
    };
    EXPECT_TRUE(guesses("i < n", ""));
    EXPECT_FALSE(guesses("x > 2", ""));
    EXPECT_FALSE(guesses("i < n", "all[0] = x;"));
    EXPECT_FALSE(guesses("i < n", "x += all[int(x)];"));
    EXPECT_TRUE(guesses("i < n", "x = x > 0.5 ? x : 2;"));
    EXPECT_FALSE(guesses("i < n", "i += int(x > 0.5);"));
    EXPECT_FALSE(guesses("i < n", "if (x > 0.5) x += all[i];"));
}

TEST(Cuda, MendsExactRootsAfterTheLoopWhereThatIsHarmless) {
    const auto first_loop_branches = [](const std::string& head) {
        const std::string source = cuda_for("float f(float x, int n) { for (int i = 0; " + head +
                                                "; i++) x = 1 / sqrt(x + 1); return x; }",
                                            Precision::reproducible);
        const std::size_t loop = source.find("for (;;)");
        return source.find("sqrtf(", loop) < source.find("for (;;)", loop + 1);
    };
    EXPECT_FALSE(first_loop_branches("i < n"));
    EXPECT_TRUE(first_loop_branches("x > 2"));
}

TEST(Cuda, HidesTheExitsOfLoopsThatDoNotCount) {
    const auto hides = [](const std::string& loop) {
        return has(cuda_for("int f(int i, int n) { " + loop + " return i; }"), "(unsigned)zero");
    };
    EXPECT_TRUE(hides("while (i != 1) i += 2;"));
    EXPECT_TRUE(hides("while (i < 9) i += n;"));
    EXPECT_FALSE(hides("for (int k = 0; k < n && i != 1; k++) i *= 3;"));
    EXPECT_FALSE(hides("for (int k = n; k >= 0; k -= 2) i *= 3;"));
}

TEST(Cuda, MovesSixteenBytesAtATime) {
    EXPECT_TRUE(has(cuda_for("y = 3.4*x + 10.2"), "load_vector<float, 4>"));
    EXPECT_TRUE(has(cuda_for("double f(double x) { return x; }"), "store_vector<double, 2>"));
    EXPECT_TRUE(
        has(cuda_for("uint8 f(uint8 x) { return x + 1; }"), "load_vector<unsigned char, 16>"));
    EXPECT_TRUE(has(cuda_for("vec3 f(vec3 p) { return p.zyx; }"), "load_vector<float, 4>"));
}

TEST(Cuda, TalliesInAGroupsMemoryUnlessItLooks) {
    EXPECT_TRUE(
        has(cuda_for("void f(int i, inout int n[]) { atomicAdd(n[i], 1); }"), "__shared__"));
    EXPECT_FALSE(
        has(cuda_for("int f(int i, inout int n[]) { return atomicAdd(n[i], 1); }"), "__shared__"));
}

TEST(Cuda, NeverSeesTheUsersNames) {
    const std::string text =
        cuda_for("float gizmo(int widget) { float sprocket[2]; return sprocket[widget]; }");
    for (const char* name : {"gizmo", "widget", "sprocket"}) EXPECT_FALSE(has(text, name)) << name;
}

TEST(Cuda, FastCodeLeavesTheLibraryStrict) {
    EXPECT_TRUE(has(cuda_for("y = 3 / x", Precision::fast), "fast_divide"));
    EXPECT_FALSE(has(cuda_for("y = tan(x)", Precision::fast), "fast_divide"));
}

}  // namespace
}  // namespace fw::test
