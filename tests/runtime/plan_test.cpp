// What the planner makes of a graph, and that the fast paths are taken.
#include "runtime/plan/plan.h"

#include <fmt/format.h>

#include <set>

#include "codegen/compile.h"
#include "codegen/llvm/generate.h"
#include "codegen/source/targets.h"
#include "harness/harness.h"
#include "ir/analysis.h"
#include "runtime/kernel.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

using runtime::Plan;

/// The plan of a call on dense arrays of floats. No device is involved.
class Planned {
public:
    Planned(const std::string& text, const std::vector<Shape>& shapes,
            Target wanted = codegen::source::cuda_target())
        : target(std::move(wanted)), kernel_(text, {.device = "reference"}) {
        std::vector<runtime::Argument> inputs;
        for (const Shape& shape : shapes)
            inputs.push_back({.array = {Layout::dense(DType::float32, Axes(shape))}});
        runtime::Slots slots;
        match_arguments(kernel_.parameters(), inputs, false, slots);
        const auto [typed, found] = kernel_.resolve(slots, std::nullopt, target.features);
        plan = runtime::plan(typed, found,
                             runtime::Layouts::with_new_outputs(typed.graph, found, slots), target);
    }

    const runtime::KernelLaunch& launch(std::size_t i) const {
        return std::get<Plan::RunKernel>(plan.commands.at(i).work).launch;
    }
    std::string source(std::size_t i) const {
        return codegen::compile(launch(i).code->function, launch(i).variant, target).source;
    }
    /// A letter for each command: k for a kernel, and m for a library's product.
    std::string outline() const {
        std::string letters;
        for (const Plan::Command& command : plan.commands)
            letters += command.work.index() == 0 ? 'k' : 'm';
        return letters;
    }

    const Target target;
    Plan plan;

private:
    runtime::Kernel kernel_;
};

TEST(Plan, ViewsAreFusedAndStoreNothing) {
    for (const char* text :
         {"y = 0.5*(x[2:] + x[:-2])", "_d = x[1:] - x[:-1]; y = _d[1:] - _d[:-1]",
          "y = (2 * x).T + x[::-1, 0, None]", "y = sum(exp(x[:, 1:]) * x[:, :-1], axis=1)"}) {
        const Planned planned(text, {{512, 512}});
        EXPECT_EQ(planned.outline(), "k") << text;
        EXPECT_EQ(planned.plan.temporaries.size(), 0U) << text;
    }
}

TEST(Plan, ACpuUnrollsShortAxesAndGathersNothing) {
    struct Case {
        const char* text;
        std::vector<Shape> shapes;
        int copies;
    };
    for (const auto& [text, shapes, copies] :
         std::vector<Case>{{"y = a + b", {{1 << 20, 3}, {3}}, 3},
                           {"y = a + b.T", {{2000, 2000}, {2000, 2000}}, 16},
                           {"y = sum(a, axis=1)", {{1 << 20, 4}}, 4},
                           {"y = sum(a[..., None] * b[:, None], axis=-2)",
                            {{1 << 18, 3, 3}, {1 << 18, 3, 3}},
                            27},
                           {"y = a[::2] + b", {{1 << 21}, {1 << 20}}, 1},
                           {"y = a + b", {{2000, 2000}, {2000}}, 1},
                           // Too little work to repay the code.
                           {"y = a + b", {{20, 3}, {3}}, 1}}) {
        const Planned planned(text, shapes, codegen::llvm::cpu_target(codegen::llvm::Isa::avx512));
        EXPECT_EQ(planned.outline(), "k") << text;
        EXPECT_EQ(planned.launch(0).variant.copies, copies) << text;
        EXPECT_EQ(planned.source(0).find("gather"), std::string::npos) << text;
    }
}

TEST(Plan, ACpuLoadsTheFieldsOfARecordTogether) {
    const Planned planned("y = p[:, 2] * p[:, 0]", {{4096, 3}},
                          codegen::llvm::cpu_target(codegen::llvm::Isa::avx2));
    const std::vector<Binding>& bindings = planned.launch(0).variant.bindings;
    EXPECT_EQ(std::ranges::count(bindings, 3, &Binding::step), 2);
    EXPECT_EQ(std::ranges::count_if(bindings,
                                    [](const Binding& binding) {
                                        return binding.record && binding.record->offset == 2;
                                    }),
              1);
}

TEST(Plan, ACostlyValueThatIsReadInSeveralPlacesIsStoredOnce) {
    const Planned planned("_e = exp(sin(x)); y = _e[2:] + _e[1:-1] + _e[:-2]", {{4096}});
    EXPECT_EQ(planned.outline(), "kk");
    EXPECT_EQ(planned.plan.temporaries.size(), 1U);
}

TEST(Plan, OnlyALargeProductGoesToALibrary) {
    const std::string layer = "h = maximum(x @ w + b, 0)";
    EXPECT_EQ(Planned(layer, {{256, 256}, {256, 256}, {256}}).outline(), "mk");
    EXPECT_EQ(Planned(layer, {{4, 4}, {4, 4}, {4}}).outline(), "k");
    EXPECT_EQ(Planned(layer, {{256, 256}, {256}, {256}}).outline(), "k");
    const Planned bare("a.T @ b[::2]", {{64, 64}, {128, 64}});
    EXPECT_EQ(bare.outline(), "m");
    EXPECT_EQ(bare.plan.temporaries.size(), 0U);
}

TEST(Plan, AChainOfReductionsIsCutIntoAFewKindsOfLaunch) {
    const auto distinct_sources = [](int links) {
        std::string text = "_v0 = x";
        for (int i = 0; i < links; ++i)
            text += fmt::format("; _v{} = _v{} - 0.5 * mean(_v{})", i + 1, i, i);
        const Planned planned(text + fmt::format("; y = _v{}", links), {{1 << 20}});
        std::set<std::string> sources;
        for (std::size_t i = 0; i < planned.plan.commands.size(); ++i)
            sources.insert(planned.source(i));
        return sources.size();
    };
    EXPECT_LE(distinct_sources(100), 2 * distinct_sources(20));
}

TEST(FastPaths, ADenseMapHasOneAxisOfAlignedVectors) {
    const Planned planned("y = a * b + 1", {{30, 40, 8}, {30, 40, 8}});
    EXPECT_EQ(planned.launch(0).variant.rank, 1);
    for (const Binding& binding : planned.launch(0).variant.bindings)
        EXPECT_TRUE(binding.access == Access::dense && binding.aligned);
    EXPECT_NE(planned.source(0).find("load_vector<float, 4>"), std::string::npos);
}

TEST(FastPaths, ARowIsSummedByATeamInVectors) {
    const Planned planned("sum(x, axis=1)", {{4096, 1024}});
    EXPECT_EQ(planned.outline(), "k");
    EXPECT_GT(team_size(planned.launch(0).code->function), 1);
    // Offsets that are surely aligned let the compiler join four loads.
    EXPECT_NE(planned.source(0).find("& (-4)"), std::string::npos);
}

TEST(FastPaths, AHistogramIsTalliedInAGroupsMemory) {
    const Planned planned(
        "void f(float x, inout float bins[]) { bins[clamp(int(x), 0, 255)] += 1; }",
        {{1 << 20}, {256}});
    EXPECT_NE(planned.source(0).find("__shared__"), std::string::npos);
}

TEST(FastPaths, OnTheCpuACostlyValueWaitsInTheOutput) {
    const auto exponentials = [](const std::string& text) {
        const Planned planned(text, {{64, 1024}}, runtime::cpu_queue().device.target);
        return std::ranges::count(planned.launch(0).code->function.insts, ir::Op::exp,
                                  &ir::Inst::op);
    };
    if (!runtime::cpu_queue().device.limits.sweeps.keeps_values) GTEST_SKIP() << "there is no LLVM";
    const auto once = exponentials("sum(exp(x), axis=1)");
    EXPECT_EQ(exponentials("_e = exp(x); p = _e / sum(_e, axis=1, keepdims=True)"), once);
    EXPECT_EQ(exponentials("_e = exp(x); p = 1 + _e - mean(_e * _e, axis=1, keepdims=True)"), once);
}

}  // namespace
}  // namespace fw::test
