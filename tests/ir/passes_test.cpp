#include "ir/passes.h"

#include "harness/bound.h"
#include "harness/harness.h"
#include "harness/random_program.h"
#include "ir/analysis.h"
#include "ir/interpreter.h"
#include "ir/lockstep.h"
#include "ir/loops.h"
#include "lang/translate/translator.h"
#include "lang/unit.h"

namespace fw::test {
namespace {

using ir::Op;

ir::Function optimized(const std::string& text, Precision precision = Precision::precise) {
    const lang::Unit program("test", text);
    ir::Function function = program.draft(program.plain_typing({}), "", precision).function;
    sort_parameters(function,
                    [](const ir::Parameter& parameter) { return parameter.is_input() ? 0 : 1; });
    return function;
}

int count_of(const ir::Function& function, Op op) {
    int count = 0;
    function.walk(function.body,
                  [&](ir::Value, const ir::Inst& inst) { count += inst.op == op ? 1 : 0; });
    return count;
}

TEST(Passes, FoldShareAndDrop) {
    EXPECT_EQ(to_text(optimized("_unused = sin(x); y = (x*2 + 2*x) / (1 + 3) * 1")),
              "v0 = input.float32 x[0]\n"
              "v1 = mul.float32 v0, 2\n"
              "v2 = add.float32 v1, v1\n"
              "v3 = mul.float32 v2, 0.25\n"
              "output y[0] v3\n");
}

TEST(Passes, LoopsKeepOnlyWhatChangesAndIsUsed) {
    EXPECT_EQ(to_text(optimized(R"(float f(float x, float a) {
                  int unused = 0;
                  for (;;) { unused++; if (x > 9) break; x += a / (a + 1); }
                  return x;
              })")),
              "v0 = input.float32 x[0]\n"
              "v1 = input.float32 a[0]\n"
              "v2 = add.float32 v1, 1\n"
              "v3 = div.float32 v1, v2\n"
              "v4 = loop v0 as v5 {\n"
              "  v6 = lt.bool 9, v5\n"
              "  exit_if v6, v5\n"
              "  v7 = add.float32 v3, v5\n"
              "  yield v7\n"
              "}\n"
              "output result[0] v4\n");
}

TEST(Passes, AShortLoopOverAnArrayNeedsNoMemoryAndNoChecks) {
    const ir::Function function = optimized(R"(float f(float x) {
        float c[4] = float[](1, 2, x, 4), p = 0;
        for (int i = 0; i < 4; i++) p = p * x + c[i];
        return p;
    })");
    for (const Op op : {Op::loop, Op::load, Op::store, Op::check})
        EXPECT_EQ(count_of(function, op), 0);
}

TEST(Passes, OnlyCheapBranchesBecomeSelects) {
    EXPECT_EQ(
        count_of(optimized("float f(float x) { if (x > 0) return x * 2; return -x; }"), Op::branch),
        0);
    EXPECT_EQ(count_of(optimized("float f(float x) { return x > 0 ? pow(x, x) : x; }"), Op::branch),
              1);
}

TEST(Passes, AnEndlessLoopIsKept) {
    EXPECT_EQ(count_of(optimized("void f(out float y) { while (true) y++; }"), Op::loop), 1);
}

TEST(Passes, OnlyFastCodeIsReassociated) {
    EXPECT_EQ(count_of(optimized("x * 3 * 5 / 7"), Op::mul), 2);
    EXPECT_EQ(count_of(optimized("x * 3 * 5 / 7", Precision::fast), Op::mul), 1);
    EXPECT_EQ(count_of(optimized("x * 3 * 5 / 7", Precision::fast), Op::div), 0);
}

TEST(Passes, FastProductsShareTheirRepeatedFactors) {
    const std::string text = "a = -x*l*l*l*0.1; b = -y*l*l*l*0.1";
    EXPECT_EQ(count_of(regroup_products(optimized(text)), Op::mul), 8);
    EXPECT_EQ(count_of(regroup_products(optimized(text, Precision::fast)), Op::mul), 5);
}

TEST(Fusing, FollowsHowTheSumIsWritten) {
    const auto fused = [](const std::string& text) { return count_of(optimized(text), Op::fma); };
    for (const char* text : {"c - a*b", "y = a*b + c; z = a*b", "a*a + b**2", "-(a*b) + c",
                             "vec2 f(float a, vec2 c) { return vec2(a, a*a) + c; }"})
        EXPECT_EQ(fused(text), 1) << text;
    for (const char* text :
         {"_p = a*b; _p + c", "a*a - b*b", "a*b + c*d", "_p = a*a; _p - b*b", "0.1*0.1 - b*b",
          "float g(float p) { return p + 1; } float f(float a) { return g(a*a); }",
          "float g(float a) { return a*a; } float f(float a) { return g(a) + 1; }"})
        EXPECT_EQ(fused(text), 0) << text;
    EXPECT_EQ(count_of(optimized("a*a - b*b", Precision::fast), Op::fma), 1);
}

TEST(Analysis, ACounterIsUniformEvenInADivergentLoop) {
    const ir::Function function = optimized(
        "int f(float x, int n) { int i = 0; while (i < n && x < 4) { x *= x; i++; } return i; }");
    const auto varying = find_varying(function, {true, false, true});
    const ir::Value loop = *std::ranges::find_if(
        function.body.insts, [&](auto v) { return function[v].op == Op::loop; });
    EXPECT_TRUE(varying[loop]);
    EXPECT_TRUE(varying[function[loop].results.at(0)]);
    for (const ir::Value carried : function[loop].blocks[0].carried) {
        EXPECT_EQ(varying[carried], function[carried].type == DType::float32);
    }
}

TEST(Lockstep, SeveralElementsShareAUniformLoop) {
    const ir::Function one =
        optimized("int f(int x, int n) { for (int i = 0; i < n; i++) x = 2 * x + i; return x; }");
    EXPECT_FALSE(in_lockstep(one, {true, true, true}, 3));
    const ir::Function three = in_lockstep(one, {true, false, true}, 3).value();
    EXPECT_EQ(count_of(three, Op::loop), 1);
    std::array<std::uint64_t, 3> results{};
    ir::Interpreter(three).run([&](const ir::Inst& inst, int, std::span<const std::uint64_t> args) {
        if (inst.op == Op::output) return results.at(inst.imm) = args[0];
        return inst.ref == 1 ? 2 : 10 * inst.imm;
    });
    EXPECT_EQ(results, (std::array<std::uint64_t, 3>{1, 41, 81}));
}

TEST(Verifier, CatchesPlantedFaults) {
    const ir::Function sound =
        optimized("float f(float x, int n) { while (n-- > 0) x *= x; return x + 1; }");
    const auto broken = [&](Op op, const std::function<void(ir::Function&, ir::Inst&)>& damage) {
        ir::Function function = sound;
        sound.walk(sound.body, [&](ir::Value value, const ir::Inst& inst) {
            if (inst.op == op) damage(function, function[value]);
        });
        return [function] { verify(function); };
    };
    EXPECT_TRUE(fails(ErrorKind::internal, "mistyped",
                      broken(Op::mul, [](auto&, auto& inst) { inst.type = DType::int32; })));
    EXPECT_TRUE(fails(ErrorKind::internal, "operands",
                      broken(Op::add, [](auto&, auto& inst) { inst.args.pop_back(); })));
    EXPECT_TRUE(fails(ErrorKind::internal, "mistyped",
                      broken(Op::exit_if, [](auto&, auto& inst) { inst.args.pop_back(); })));
    EXPECT_TRUE(
        fails(ErrorKind::internal, "not in scope", broken(Op::loop, [](auto& function, auto& inst) {
                  function[function.body.insts.back()].args[0] = inst.blocks[0].carried[0];
              })));
}

std::vector<std::uint64_t> interpret(const ir::Function& function, const RandomInputs& in) {
    ir::Interpreter interpreter(function);
    std::vector<std::uint64_t> outputs;
    for (std::size_t i = 0; i < in.i0.size(); ++i) {
        const std::array inputs{Scalar::of(in.i0[i]), Scalar::of(in.i1[i]), Scalar::of(in.u0[i]),
                                Scalar::of(in.f0[i]), Scalar::of(in.f1[i]), Scalar::of(in.n)};
        outputs.push_back(interpreter.run([&](const ir::Inst& inst, int,
                                              std::span<const std::uint64_t> args) {
            return inst.op == Op::output ? outputs.emplace_back(args[0]) : inputs.at(inst.ref).bits;
        }));
    }
    return outputs;
}

TEST(Passes, KeepTheMeaningOfRandomPrograms) {
    for (std::uint32_t seed = 1000; seed < 1500; ++seed) {
        const lang::Source source("test", random_program(seed));
        const ir::Function plain = translate(source, parse_functions(source), {}).function;
        verify(plain);
        const RandomInputs in(seed, 20);
        ASSERT_EQ(interpret(optimize(plain), in), interpret(plain, in)) << source.text();
    }
}

TEST(CountedLoops, AreThoseThatAParameterSurelyEnds) {
    const auto count = [](const std::string& head) {
        const std::string text =
            "int f(int x, int n) { int y = 0; " + head + " y = y * y + x; return y; }";
        return ir::counted_loops(bound_function(text)).size();
    };
    for (const char* head :
         {"for (int i = 0; i < n; i++)", "for (int i = 1; i <= n && y < 9; i += 2)"})
        EXPECT_EQ(count(head), 1) << head;
    for (const char* head : {"for (int i = x; i < n; i++)", "for (int i = 0; i < n; i--)",
                             "for (int i = 0; i < n || y < 9; i++)", "while (y < n)"})
        EXPECT_EQ(count(head), 0) << head;
}

}  // namespace
}  // namespace fw::test
