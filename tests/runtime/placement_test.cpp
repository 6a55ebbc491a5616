// What `auto` chooses, on a machine whose figures are made up.
#include <future>

#include "harness/harness.h"
#include "runtime/placement/advisor.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

using runtime::Advisor;
using runtime::Demand;
using runtime::History;
using runtime::Survey;

class Placement : public testing::Test {
protected:
    void SetUp() override {
        try {
            gpu = runtime::find_device("simulated");
        } catch (const Error& error) {
            GTEST_SKIP() << error.what();
        }
        machine = {{0, 1e-6, 1e10, 1e10}, gpu->id, "", {0.4, 30e-6, 1e9, 1e12}};
        Advisor::current() = &advisor;
    }
    void TearDown() override { Advisor::current() = usual; }

    static std::string own_key() {
        return testing::UnitTest::GetInstance()->current_test_info()->name();
    }

    /// Makes that many calls, which take these times, and returns how many went to the GPU.
    int play(int calls, const Demand& demand, double on_cpu, double on_gpu) {
        int sent = 0;
        for (int i = 0; i < calls; ++i) {
            const bool is_sent = advisor.choose(history, demand).gpu != nullptr;
            history.observe(is_sent ? gpu->id : "cpu", demand, is_sent ? on_gpu : on_cpu);
            sent += is_sent ? 1 : 0;
        }
        return sent;
    }

    /// 10 ms on the CPU and 1 on the GPU, and the other way round.
    static constexpr Demand heavy{1e8, 1e6};
    static constexpr Demand cheap{1e6, 1e7};

    runtime::Queue* gpu = nullptr;
    Survey machine;
    int starts = 0;
    Advisor advisor{{[this] { return machine; },
                     [this](Survey survey) {
                         ++starts;
                         survey.queue = gpu;
                         return survey;
                     },
                     [] { return false; }}};
    Advisor* usual = Advisor::current();
    History history{own_key(), 0.1};
};

TEST_F(Placement, StartsNoDriverForWorkThatWouldNotRepayIt) {
    EXPECT_EQ(play(1000, cheap, 1e-3, 1e-2), 0);
    EXPECT_EQ(play(40, heavy, 1e-2, 1e-3), 0);
    EXPECT_EQ(starts, 0);
}

TEST_F(Placement, StartsItOnceThatMuchTimeHasBeenLost) {
    // Each call loses 9 ms, and starting and compiling take 500.
    EXPECT_EQ(play(100, heavy, 1e-2, 1e-3), 45);
    EXPECT_EQ(starts, 1);
    EXPECT_EQ(play(100, cheap, 1e-3, 1e-2), 0);
}

TEST_F(Placement, LetsOtherThreadsCompileAndFailDuringTheSurvey) {
    std::future<bool> other;
    const auto survey = [&](Survey recalled) {
        other = std::async(std::launch::async, [] {
            const Kernel look_up("float f(int i, const float t[]) { return t[i]; }",
                                 {.device = "simulated"});
            return bool(
                fails(ErrorKind::run, "'t'", [&] { look_up.evaluate(Ints{1}, Floats{0}); }));
        });
        // Only a deadlock takes this long.
        EXPECT_EQ(other.wait_for(std::chrono::minutes(1)), std::future_status::ready);
        return recalled;
    };
    Advisor({.recall = [&] { return machine; }, .survey = survey}).gpu();
    EXPECT_TRUE(other.get());
}

TEST_F(Placement, StartsItAtOnceForALongJob) {
    EXPECT_EQ(advisor.choose(history, {1e11, 1e6}).gpu, gpu);
}

TEST_F(Placement, BelievesTheClockOverTheProfile) {
    play(100, heavy, 1e-2, 1e-1);
    EXPECT_EQ(play(100, heavy, 1e-2, 1e-1), 0);
}

TEST_F(Placement, RecoversFromTimesTakenAtABadMoment) {
    play(70, heavy, 1e-2, 2e-2);
    play(200, heavy, 1e-2, 1e-3);
    EXPECT_EQ(play(100, heavy, 1e-2, 1e-3), 100);
}

TEST_F(Placement, DoesNotJudgeAGpuByItsFirstCall) {
    history.observe(gpu->id, {1e6, 1e4}, 0.2);
    play(100, heavy, 1e-2, 1e-3);
    EXPECT_EQ(play(100, heavy, 1e-2, 1e-3), 100);
}

TEST_F(Placement, RemembersLongCallsForTheNextProcess) {
    history.observe("cpu", heavy, 2.0);
    History later(own_key(), 0.1);
    EXPECT_DOUBLE_EQ(later.estimate("cpu", machine.cpu, heavy).seconds, 2.0);
    EXPECT_EQ(advisor.choose(later, heavy).gpu, gpu);
}

TEST_F(Placement, SendsHostArraysToTheGpuAndFallsBackIfItRefuses) {
    machine.cpu.rate = 1;
    const Floats x(30000, 1);
    Floats y(x.size());
    EXPECT_EQ(check(Kernel("y = x + 17"), {x}).device, gpu->id);

    Device(gpu->id).set_memory_limit(0);
    Kernel("y = x + 18")(x, y);
    Device(gpu->id).set_memory_limit(SIZE_MAX);
    EXPECT_EQ(y, Floats(x.size(), 19));
}

TEST_F(Placement, LeavesSmallCallsAndResidentArraysWhereTheyAre) {
    machine.cpu.rate = 1;
    const Kernel kernel("y = x + 19");
    EXPECT_EQ(check(kernel, {Floats(100)}).device, "cpu");
    EXPECT_EQ(check(kernel, {Device(gpu->id).upload(Floats(100))}).device, gpu->id);
    EXPECT_EQ(starts, 0);
}

TEST_F(Placement, WeighsARepeatedCallAgainIfItsLoopIsLonger) {
    machine.cpu.rate = 1;
    const Kernel kernel(
        "int f(int x, int n) { for (int i = 0; i < n; i++) x ^= x * 2 + i; return x; }");
    Ints x(100);
    for (int call = 0; call < 3; ++call) kernel(x, 2, x);
    EXPECT_EQ(starts, 0);
    kernel(x, 5000, x);
    EXPECT_EQ(starts, 1);
}

TEST(Survey, PassesOverSoftwareDrivers) {
    const Survey survey = runtime::make_survey({});
    EXPECT_TRUE(survey.queue == nullptr || !survey.queue->device.features.is_software);
    EXPECT_EQ(runtime::recall_survey().gpu_id, survey.gpu_id);
}

}  // namespace
}  // namespace fw::test
