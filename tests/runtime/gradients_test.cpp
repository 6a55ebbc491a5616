#include <thread>

#include "api/internals.h"
#include "harness/harness.h"
#include "lazy/evaluate.h"
#include "support/scope_exit.h"

namespace fw::test {
namespace {

Array stepped_energy(const Array& scale, const Array& x) {
    const Array u = x * scale;
    assign(u.slice(0, 1, 2), u.slice(0, 0, 2) * u.slice(0, 1, 2));
    return sum(u);
}

TEST(Gradients, OfALambdaAreAKernel) {
    const Kernel cube = trace([](auto x) { return x * x * x; });
    EXPECT_EQ(grad(grad(cube)).evaluate(Floats{1, 2})[0].to_vector<float>(), (Floats{6, 12}));
}

TEST(Gradients, FollowViewsAndWrites) {
    const Device cpu("cpu");
    // It is s*x0 + s*s*(x0*x1 + x1*x2).
    const auto [value, slopes] =
        value_and_grad(stepped_energy, cpu.upload(Floats{2}), cpu.upload(Floats{1, 3, 5}));
    EXPECT_EQ(value.to_vector<float>(), Floats{74});
    EXPECT_EQ(slopes[0].to_vector<float>(), Floats{73});
    EXPECT_EQ(slopes[1].to_vector<float>(), (Floats{14, 24, 12}));
}

TEST(Gradients, OutlastAnotherThreadsStoringTheirValues) {
    const Device cpu("cpu");
    const Array scale = cpu.upload(Floats{2});
    const Array x = cpu.upload(Floats{1, 3, 5});
    std::atomic<bool> is_over = false;
    // As a thread does that shares `x` with another library.
    std::thread storer([&] {
        while (!is_over) lazy::evaluate_readers(Internals::value_of(x)->stored());
    });
    const ScopeExit finish([&] {
        is_over = true;
        storer.join();
    });
    for (int i = 0; i < 300; ++i)
        ASSERT_EQ(grad(stepped_energy, scale, x)[1].to_vector<float>(), (Floats{14, 24, 12}));
}

}  // namespace
}  // namespace fw::test
