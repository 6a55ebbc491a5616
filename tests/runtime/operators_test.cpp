// Arithmetic on whole arrays, which is recorded and fused.
#include <numeric>
#include <thread>

#include "harness/harness.h"

namespace fw::test {
namespace {

using Floats = std::vector<float>;

class Operators : public testing::Test {
protected:
    void SetUp() override {
        recording().on_run = [this](const Recording::Run& run) { runs.push_back(run); };
    }
    void TearDown() override { recording() = {}; }

    template <class T = float>
    static Array stored(const std::vector<T>& values) {
        return Device("cpu").upload(values);
    }

    std::vector<Recording::Run> runs;
};

TEST_F(Operators, AnExpressionIsOneLaunchAndStoresNoTemporary) {
    const Array x = stored({1.0F, 4.0F, 9.0F});
    const Array y = where(x > 2, 2 * sqrt(x) + 1, -x);
    EXPECT_TRUE(runs.empty());
    EXPECT_EQ(y.to_vector<float>(), (Floats{-1, 5, 7}));
    ASSERT_EQ(runs.size(), 1);
    EXPECT_EQ(runs[0].launches, 1);
    EXPECT_EQ(runs[0].bytes, 24);
}

TEST_F(Operators, ARollIsReadWhereItLies) {
    const Array x = stored({1.0F, 2.0F, 4.0F, 8.0F});
    EXPECT_EQ((roll(x, 1) + roll(x, -1)).to_vector<float>(), (Floats{10, 5, 10, 5}));
    ASSERT_EQ(runs.size(), 1);
    EXPECT_EQ(runs[0].launches, 3);
}

TEST_F(Operators, TypesAreNumpys) {
    const Array bytes = stored<std::uint8_t>({200, 100});
    EXPECT_EQ((bytes + 100).to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{44, 200}));
    EXPECT_EQ((bytes / 2).dtype(), DType::float64);
    EXPECT_EQ(sum(bytes).to_vector<std::uint64_t>()[0], 300);
    EXPECT_EQ((cast<float>(bytes) * 0.5).to_vector<float>(), (Floats{100, 50}));
}

TEST_F(Operators, AnAssignmentReadsBeforeItWrites) {
    const Array u = stored({1.0F, 2.0F, 3.0F, 4.0F});
    const Array before = u * 10;
    u.slice(0, 1, 3) += u.slice(0, 0, 3);
    EXPECT_EQ(u.to_vector<float>(), (Floats{1, 3, 5, 7}));
    EXPECT_EQ(before.to_vector<float>(), (Floats{10, 20, 30, 40}));
    assign(u, 2);
    EXPECT_EQ(u.to_vector<float>(), Floats(4, 2));
}

TEST_F(Operators, TheCallersMemoryIsReadBeforeItCanChange) {
    for (const std::int64_t count : {3, 100'000}) {
        Floats own(count, 1);
        const Array viewed = Array::view(own.data(), {count}) + 1;
        own[0] = 5;
        EXPECT_EQ(viewed.to_vector<float>()[0], 2);

        const Array kept = stored(own);
        const Array earlier = kept + 1;
        const std::span<float> elements = kept.span<float>();
        const Array later = kept + 2;
        elements[0] = 9;
        EXPECT_EQ((earlier + later).to_vector<float>()[0], 13);
    }
}

TEST_F(Operators, AKernelWaitsForWhatWouldReadItsOutput) {
    const Array x = stored({1.0F, 2.0F});
    const Array next = x + 1;
    Kernel("y = 3*x")(x * 2, x);
    EXPECT_EQ(next.to_vector<float>(), (Floats{2, 3}));
    EXPECT_EQ(x.to_vector<float>(), (Floats{6, 12}));
}

TEST_F(Operators, ALongLoopIsCutIntoKernelsThatRepeat) {
    Array x = stored({0.0F});
    for (int i = 0; i < 5000; ++i) x = x + 1;
    EXPECT_EQ(x.to_vector<float>()[0], 5000);
    ASSERT_GT(runs.size(), 50);
    EXPECT_EQ(runs[1].formula, runs[50].formula);
}

TEST_F(Operators, ThreadsMayReadOnePendingArray) {
    const Array shared = stored(Floats(1000, 2)) * 3;
    std::array<float, 4> totals{};
    std::vector<std::thread> threads;
    threads.reserve(totals.size());
    for (float& total : totals)
        threads.emplace_back([&] { total = sum(shared + 1).to_vector<float>()[0]; });
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(std::reduce(totals.begin(), totals.end()), 28000);
}

TEST_F(Operators, AMistakeThrowsAtOnce) {
    const Array x = stored({1.0F, 2.0F});
    EXPECT_THROW(x + stored({1.0F, 2.0F, 3.0F}), Error);
    EXPECT_THROW(x & x, Error);
    EXPECT_THROW(sum(x, {{1}}), Error);
    EXPECT_THROW(assign(x.slice(0, 0, 1), x), Error);
    EXPECT_EQ(x.to_vector<float>(), (Floats{1, 2}));
}

TEST_F(Operators, ScanSortSelectAndGroup) {
    const Array x = Device("cpu").upload(Floats{3, -1, 2, 2});
    const Array k = Device("cpu").upload(Ints{1, 0, 1, 2});
    EXPECT_EQ(cumsum(x * x).to_vector<float>(), (Floats{9, 10, 14, 18}));
    EXPECT_EQ(argsort(-x).to_vector<std::int64_t>(), (Longs{0, 2, 3, 1}));
    EXPECT_EQ(x[x * 2 > 0].to_vector<float>(), (Floats{3, 2, 2}));
    EXPECT_EQ(unique(x).to_vector<float>(), (Floats{-1, 2, 3}));
    EXPECT_EQ((median(x) + prod(x)).to_vector<float>(), Floats{-10});
    EXPECT_EQ(quantile(x, 1, {{0}}).to_vector<float>(), Floats{3});
    EXPECT_EQ(searchsorted(sort(x), 2, true).to_vector<std::int64_t>(), Longs{3});
    EXPECT_EQ(nonzero(k)[0].to_vector<std::int64_t>(), (Longs{0, 2, 3}));
    EXPECT_EQ(bincount(k, x).to_vector<double>(), (Doubles{-1, 5, 2}));
    EXPECT_EQ(histogram(x, 2, {{-2, 4}}).counts.to_vector<std::int64_t>(), (Longs{1, 3}));
    EXPECT_EQ(add_reduceat(x, k).to_vector<float>(), (Floats{-1, 3, -1, 4}));
    add_at(x, k, 1);
    EXPECT_EQ(x.to_vector<float>(), (Floats{4, 1, 3, 2}));
    const auto affine = [](auto a1, auto b1, auto a2, auto b2) {
        return std::tuple(a1 * a2, b1 * a2 + b2);
    };
    EXPECT_EQ(scan(affine, {x, x})[1].to_vector<float>(), (Floats{4, 5, 18, 38}));
}

TEST_F(Operators, NoOtherThreadComputesAValueFromTheArrayThatItHasOverwritten) {
    const Array u = Device("cpu").upload(Floats(8, 1));
    const Array next = u + 1;
    std::thread other;
    recording().on_run = [&](const Recording::Run& /*run*/) {
        other = std::thread([&] { materialize({&next, 1}); });
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    };
    assign(u, next);
    recording().on_run = nullptr;
    other.join();
    EXPECT_EQ(next.to_vector<float>(), Floats(8, 2));
}

}  // namespace
}  // namespace fw::test
