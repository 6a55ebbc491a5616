// What only the simulator can show of the back end.
#include "devices/metal/metal.h"
#include "harness/harness.h"
#include "harness/matrices.h"
#include "metal/simulated.h"
#include "runtime/queue/registry.h"

namespace fw::test::metal {
namespace {

class Metal : public testing::Test {
protected:
    void SetUp() override {
        run<float>("x + 1", Floats{1});
        counts() = {};
    }
    void TearDown() override { circumstances() = {}; }
};

TEST_F(Metal, RefusesDoubleByName) {
    EXPECT_TRUE(fails(ErrorKind::device, "metal:0 has no float64",
                      [] { run<double>("double f(double x) { return x / 3; }", Doubles{1}); }));
}

TEST_F(Metal, UsesLargeHostArraysWhereTheyAre) {
    const Floats x = counting<float>(100003);
    Floats y(x.size(), -1);
    compile("y = 2 * x")(std::span(x).subspan(3), std::span(y).subspan(1, 100000));
    EXPECT_EQ(counts().buffers_over_host_pages, 2);
    EXPECT_EQ(counts().buffers_made, 0);
    Floats expected(x.size(), -1);
    for (int i = 0; i < 100000; ++i) expected[i + 1] = 2 * x[i + 3];
    EXPECT_EQ(y, expected);

    circumstances().takes_host_pages = false;
    EXPECT_EQ(run<float>("y = 2 * x - x", x), x);
    EXPECT_EQ(counts().buffers_made, 2);
}

TEST_F(Metal, CopiesAHostInputThatTheOutputOverlaps) {
    Floats x = counting<float>(100001);
    compile("y = x")(std::span(x).first(100000), std::span(x).last(100000));
    EXPECT_EQ(Floats(x.begin() + 1, x.end()), counting<float>(100000));
    EXPECT_EQ(counts().buffers_over_host_pages, 1);
}

TEST_F(Metal, MultipliesHostMatricesWhereTheyAre) {
    const Dense a = Dense::whole({300, 290}, 1);
    const Dense b = Dense::whole({290, 280}, 2);
    const Device cpu("cpu");
    const Array c = matmul(a.on(cpu), b.on(cpu), {.device = "metal", .method = Method::vendor});
    EXPECT_EQ(Dense::of(c).values, product_of(a, b).values);
    EXPECT_EQ(counts().buffers_over_host_pages, 3);
    EXPECT_EQ(counts().matrix_products, 1);
}

TEST_F(Metal, GivesPerformanceShadersOnlyBlocksOfASafeSize) {
    const auto blocks_for = [](std::int64_t m, std::int64_t k, std::int64_t n) {
        const Dense a = Dense::whole({m, k}, 1);
        const Dense b = Dense::whole({k, n}, 2);
        counts() = {};
        const Array c = matmul(a.on(device()), b.on(device()), {.method = Method::vendor});
        EXPECT_EQ(Dense::of(c).values, product_of(a, b).values);
        return counts().matrix_products;
    };
    EXPECT_EQ(blocks_for(5, 9001, 6), 3);
    EXPECT_EQ(blocks_for(4097, 5, 7), 2);
    EXPECT_EQ(blocks_for(4, 5, 4097), 2);
    EXPECT_EQ(blocks_for(9, 9, 2), 0);
}

TEST_F(Metal, TurnsFastMathOffOnOlderSystemsToo) {
    circumstances().has_math_mode = false;
    EXPECT_EQ(run<float>("y = (a + b) - a + 77", Floats{1e8F}, Floats{1}), Floats{77});
}

TEST_F(Metal, FitsGroupsToThePipeline) {
    circumstances().largest_group = 100;
    EXPECT_EQ(run<float>("y = x + 4321", counting<float>(5000)), counting<float>(5000, 4321));
    EXPECT_TRUE(fails(ErrorKind::device, "threads in a group",
                      [] { run<float>("sum(x + 4321)", Floats(50000)); }));
}

TEST_F(Metal, ReportsALackOfMemoryAndGoesOn) {
    circumstances().has_memory = false;
    EXPECT_TRUE(fails(ErrorKind::device, "out of memory", [] { device().upload(Floats(8)); }));
    circumstances().has_memory = true;
    EXPECT_EQ(run<float>("x + 1", Floats{1}), Floats{2});
}

TEST_F(Metal, ReleasesAllThatItMakes) {
    const auto use = [] {
        const Array a = device().upload(Floats(64, 1)).reshaped({8, 8});
        compile("y = x + z")(a, a.transposed(), a);
        const Array c = matmul(a, a, {.method = Method::vendor});
        NativeKernel(
            device(),
            "#include <metal_stdlib>\nkernel void f(device float* a [[buffer(0)]]) { a[0] = 7; }",
            "f")
            .launch({}, {}, {c});
        EXPECT_EQ(c.to_vector<float>()[0], 7);
        EXPECT_THROW(NativeKernel(device(), "mistake", "f"), Error);
        EXPECT_EQ(run<float>("x + 1", Floats(100000)).back(), 1);
    };
    use();
    const std::map before = live_objects();
    use();
    EXPECT_EQ(live_objects(), before);
}

TEST_F(Metal, FallsBackOnTheDefaultDevice) {
    circumstances().lists_its_devices = false;
    EXPECT_EQ(devices_of(simulated_api()).size(), 1);
}

TEST_F(Metal, NoResultIsReadAfterAFailedCommandBuffer) {
    // The failure lasts, so it needs a process of its own.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto time_out = [] {
        const Array a = device().upload(Floats(8));
        const Event launched = compile("x + 1").launch(a, a);
        circumstances().times_out = true;
        const bool is_reported = fails(ErrorKind::device, "Timeout", [&] { launched.wait(); }) &&
                                 fails(ErrorKind::device, "Timeout", [&] { a.to_vector<float>(); });
        std::_Exit(is_reported ? 0 : 1);
    };
    EXPECT_EXIT(time_out(), testing::ExitedWithCode(0), "");
}

}  // namespace

}  // namespace fw::test::metal
