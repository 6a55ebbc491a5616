// Each step that a call asks of a device fails in turn.
#include <future>

#include "harness/failing_gpu.h"
#include "harness/harness.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

/// Makes its kernels once, and returns a call that tells whether the answer was right.
using Scenario = std::function<std::function<bool()>()>;

class Failure : public testing::Test {
protected:
    void SetUp() override {
        try {
            gpu = runtime::find_device("failing");
        } catch (const Error& error) {
            GTEST_SKIP() << error.what();
        }
    }
    void TearDown() override { sabotage().disarm(); }

    static Kernel on_gpu(const std::string& text, const std::string& variant = "auto") {
        return Kernel(text, {.device = "failing", .variant = variant});
    }
    static Array upload(const Floats& values) { return Device("failing").upload(values); }

    /// False once the call has fewer steps than that.
    bool strike(const Scenario& scenario, Step step, bool loses_device, int steps_before) {
        SCOPED_TRACE(testing::Message() << "step " << steps_before << " of kind "
                                        << static_cast<int>(step) << ", lost " << loses_device);
        Sabotage& plan = sabotage();
        plan.edition += step == Step::compile || step == Step::load ? 1 : 0;
        plan.step = step;
        plan.loses_device = loses_device;
        const std::function<bool()> call = scenario();
        plan.steps_left = steps_before;
        try {
            EXPECT_TRUE(call()) << "no error, and a wrong answer";
        } catch (const Error& error) {
            EXPECT_NE(std::string(error.what()).find("sabotaged"), std::string::npos)
                << error.what();
        }
        const bool has_struck = plan.has_struck;
        plan.disarm();
        EXPECT_TRUE(call()) << "the next call";
        return has_struck;
    }

    void survives(const Scenario& scenario) {
        int strikes = 0;
        for (const Step step :
             {Step::compile, Step::load, Step::allocate, Step::launch, Step::copy, Step::wait}) {
            for (const bool loses_device : {false, true}) {
                for (int n = 0; !HasFailure() && strike(scenario, step, loses_device, n); ++n) {
                    ++strikes;
                    EXPECT_EQ(sabotage().allocations, 0);
                    EXPECT_EQ(gpu->allocator.usage().in_use + gpu->pinned.usage().in_use, 0U);
                }
            }
        }
        EXPECT_GE(strikes, 8);
    }

    runtime::Queue* gpu = nullptr;
};

using Compiling = Failure;

TEST_F(Compiling, TwoKernelsDoSoAtOnceAndOneOnlyOnce) {
    std::atomic<int> begun = 0;
    std::atomic<bool> have_met = true;
    ++sabotage().edition;
    sabotage().while_compiling = [&] {
        ++begun;
        const auto patience = std::chrono::steady_clock::now() + std::chrono::minutes(1);
        while (begun < 2 && have_met) have_met = std::chrono::steady_clock::now() < patience;
    };
    const std::array kernels{on_gpu("x + 1"), on_gpu("x * x")};
    const Array x = upload({3});
    std::vector<std::future<Floats>> results;
    for (const int i : {0, 0, 1, 1})
        results.push_back(std::async(std::launch::async, [&, i] {
            return kernels.at(i).evaluate(x)[0].to_vector<float>();
        }));
    for (int i = 0; i < 4; ++i) EXPECT_EQ(results[i].get(), Floats{i < 2 ? 4.0F : 9.0F});
    sabotage().while_compiling = nullptr;
    EXPECT_TRUE(have_met);
    EXPECT_EQ(begun, 2);
}

TEST_F(Failure, OfResidentArraysWithChecks) {
    survives([] {
        return [kernel = on_gpu("float f(float i, const float t[]) { return t[int(i)]; }")] {
            const Array table = upload({2, 0, 1});
            const Array once = kernel.evaluate(table, table)[0];
            return kernel.evaluate(once, table)[0].to_vector<float>() == Floats{0, 1, 2};
        };
    });
}

TEST_F(Failure, WhileHostArraysStream) {
    survives([] {
        return [kernel = on_gpu("y = x + 1")] {
            Floats y(3000);
            kernel(counting<float>(y.size()), y);
            return y == counting<float>(y.size(), 1);
        };
    });
}

TEST_F(Failure, OfAnOverlappedView) {
    survives([] {
        return [kernel = on_gpu("y = a + b")] {
            const Array m = upload({1, 2, 3, 4}).reshaped({2, 2});
            kernel(m, m.transposed(), m);
            return m.transposed().to_vector<float>() == Floats{2, 5, 5, 8};
        };
    });
}

TEST_F(Failure, OfAReductionInSeveralLaunches) {
    survives([] {
        return [kernel = on_gpu("y = sum(x - min(x))")] {
            return kernel.evaluate(counting<float>(300, 5))[0].to_vector<float>() == Floats{44850};
        };
    });
}

TEST_F(Failure, WhileTuning) {
    survives([] {
        return [kernel =
                    on_gpu("y = x * " + std::to_string(sabotage().edition) + " * 0 + x", "tune")] {
            return kernel.evaluate(upload({1, 2}))[0].to_vector<float>() == Floats{1, 2};
        };
    });
}

TEST_F(Failure, OfAProduct) {
    survives([] {
        return [] {
            const Floats a{1, 2, 3, 4};
            const Array product = matmul(Array::view(a.data(), {2, 2}),
                                         Array::view(a.data(), {2, 2}), {.device = "failing"});
            return product.to_vector<float>() == Floats{7, 10, 15, 22};
        };
    });
}

TEST_F(Failure, ReachesACallbackAndLeavesOtherDevicesWorking) {
    const Array x = upload({1, 2});
    const Event event = on_gpu("y = x + 1").launch(x, x);
    sabotage().loses_device = sabotage().has_struck = true;
    std::promise<std::exception_ptr> told;
    event.then([&](std::exception_ptr failure) { told.set_value(std::move(failure)); });
    EXPECT_NE(told.get_future().get(), nullptr);
    EXPECT_TRUE(event.poll());
    EXPECT_TRUE(fails(ErrorKind::run, "sabotaged", [&] { x.to_vector<float>(); }));
    EXPECT_EQ(Kernel("x + 1").evaluate(Floats{1})[0].to_vector<float>(), Floats{2});
}

TEST(HostMemory, AnArrayThatCannotBeHadIsAnError) {
    const Kernel kernel("float f() { return 1; }", {.device = "cpu"});
    EXPECT_TRUE(fails(ErrorKind::device, "memory",
                      [&] { kernel.evaluate(Over{{std::int64_t{1} << 46}}); }));
    EXPECT_EQ(kernel.evaluate(Over{{2}})[0].to_vector<float>(), (Floats{1, 1}));
}

}  // namespace
}  // namespace fw::test
