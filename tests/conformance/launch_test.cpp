// Events, failures, threads, and living in a host process.
#include <cfenv>
#include <clocale>
#include <csignal>
#include <future>
#include <locale>
#include <thread>

#include "harness/harness.h"

namespace fw::test {
namespace {

constexpr const char* lookup =
    "float f(int i) { float table[3] = float[](5, 6, 7); return table[i]; }";

TEST(Launch, RunsInOrderAndKeepsItsArraysAlive) {
    const Kernel step = compile("y = x + 1");
    Array a = device().upload(Floats(1000));
    for (int i = 0; i < 50; ++i) a = step.evaluate(a)[0];
    for (int i = 0; i < 50; ++i) step.launch(a, a);
    EXPECT_EQ(a.device(), device());
    EXPECT_EQ(a.to_vector<float>(), Floats(1000, 100));
}

TEST(Launch, OutlivesItsKernel) {
    const Array a = device().upload(Floats{1, 2});
    const Event done = compile("y = 41 * x").launch(a, a);
    done.wait();
    EXPECT_TRUE(done.poll());
    EXPECT_EQ(a.to_vector<float>(), (Floats{41, 82}));
}

TEST(Launch, CanBePolledOrCalledBack) {
    const Kernel kernel = compile(lookup);
    const Array out = device().empty({2}, DType::float32);
    const Event good = kernel.launch(device().upload(Ints{0, 2}), out);
    while (!good.poll()) std::this_thread::yield();
    for (const int index : {1, 3}) {
        std::promise<bool> failed;
        kernel.launch(device().upload(Ints{0, index}), out)
            .then([&](const std::exception_ptr& error) { failed.set_value(error != nullptr); });
        EXPECT_EQ(failed.get_future().get(), index == 3);
    }
    good.wait();
}

TEST(Launch, AutoFollowsTheArrays) {
    const Array result = Kernel("a + b").evaluate(device().upload(Floats{1}), Floats{2})[0];
    EXPECT_EQ(result.device(), device());
    EXPECT_EQ(result.to_vector<float>(), Floats{3});
}

TEST(Faults, AnIndexOutOfRangeNamesTheArray) {
    for (const int bad : {3, -1, INT32_MAX}) {
        Ints indices(500, 1);
        indices[437] = bad;
        EXPECT_TRUE(fails(ErrorKind::run, "index out of range for 'table'",
                          [&] { run<float>(lookup, indices); }));
        EXPECT_TRUE(fails(ErrorKind::run, "'table'", [&] { run<float>(lookup, bad); }));
    }
    SKIP_WITHOUT(DType::int64);
    EXPECT_TRUE(fails(ErrorKind::run, "'a'", [] {
        run<int>("int f(long i) { int a[2]; a[i] = 1; return a[0]; }", Longs{1LL << 32});
    }));
}

TEST(Faults, AnElementThatSkipsTheAccessDoesNotFail) {
    const std::string text = R"(int f(int i) {
        int a[3] = int[](1, 2, 3), total = i >= 0 && i < 3 ? a[i] : 0;
        for (int k = i; k >= 0 && k < 3; k++) a[k] += 10;
        if (i < -100) a[i] = 0;
        return total + a[2];
    })";
    EXPECT_EQ(run<int>(text, Ints{0, 1000000, 2, -7}), (Ints{14, 3, 16, 3}));
}

TEST(Faults, AFailingElementLeavesItsLoop) {
    const std::string text =
        "int f(int i) { int a[4]; a[2] = 1; while (a[i] == 0) i++; return i; }";
    EXPECT_TRUE(fails(ErrorKind::run, "'a'", [&] { run<int>(text, Ints{0, 3, 1}); }));
}

TEST(Faults, SpoilEverythingComputedFromThem) {
    const Kernel kernel = compile(lookup);
    const Kernel twice = compile("2 * x");
    const Array good = device().upload(Ints{0, 1});
    const Array out = device().empty({2}, DType::float32);
    const Event failing = kernel.launch(device().upload(Ints{0, 9}), out);
    const Array derived = twice.evaluate(twice.evaluate(out)[0])[0];
    const Array unrelated = kernel.evaluate(good)[0];
    for (int i = 0; i < 10; ++i) kernel.launch(good, unrelated);

    for (int again = 0; again < 2; ++again) {
        EXPECT_TRUE(fails(ErrorKind::run, "'table'", [&] { derived.to_vector<float>(); }));
        EXPECT_TRUE(fails(ErrorKind::run, "'table'", [&] { failing.wait(); }));
    }
    EXPECT_EQ(unrelated.to_vector<float>(), (Floats{5, 6}));
    kernel(good, out);
    EXPECT_EQ(out.to_vector<float>(), (Floats{5, 6}));
}

TEST(Host, ManyThreadsShareOneKernel) {
    const Kernel kernel = compile("y = x * k");
    std::vector<std::future<bool>> threads;
    threads.reserve(8);
    for (int k = 0; k < 8; ++k) {
        threads.push_back(std::async(std::launch::async, [&kernel, k] {
            const Floats x(k % 2 == 0 ? 100 : 50000, 2);
            bool right = true;
            for (int i = 0; i < 10; ++i) {
                const Array y = kernel.evaluate(device().upload(x), k + i)[0];
                right = right &&
                        y.to_vector<float>() == Floats(x.size(), 2.0F * static_cast<float>(k + i));
            }
            return right;
        }));
    }
    for (auto& thread : threads) EXPECT_TRUE(thread.get());
}

TEST(Host, AfterAForkTheCpuWorksAndAGpuRefuses) {
    const Kernel kernel = compile("y = sin(x) * 0 + 1");
    const Floats x(200000);
    ASSERT_EQ(kernel.evaluate(x)[0].to_vector<float>(), Floats(x.size(), 1));
    const bool is_gpu = device().id().find(':') != std::string::npos;
    EXPECT_EQ(in_child([&] {
                  const auto works = [&](const Kernel& k) {
                      return k.evaluate(x)[0].to_vector<float>() == Floats(x.size(), 1);
                  };
                  const bool own = is_gpu ? fails(ErrorKind::device, "fork", [&] { works(kernel); })
                                          : works(kernel);
                  return own && works(Kernel("y = cos(x) + x", {.device = "cpu"})) ? 0 : 1;
              }),
              0);
}

std::vector<void*> signal_handlers_and_stack() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    std::vector<void*> found{stack.ss_sp};
    for (const int number : {SIGFPE, SIGINT, SIGSEGV, SIGTERM, SIGUSR1}) {
        struct sigaction action{};
        sigaction(number, nullptr, &action);
        found.push_back(reinterpret_cast<void*>(action.sa_handler));
    }
    return found;
}

const std::vector<void*> handlers_before_main = signal_handlers_and_stack();

TEST(Host, ItsSignalHandlersAreUntouched) {
    EXPECT_EQ(run<int>("int f(int a, int b) { return a / b + 77; }", Ints{1}, Ints{0}), Ints{77});
    EXPECT_EQ(signal_handlers_and_stack(), handlers_before_main);
}

TEST(Host, ItsRoundingModeIsNeitherUsedNorChanged) {
    const Floats x(100000, 1);
    std::fesetround(FE_UPWARD);
    const Floats y = run<float>("y = x + 1e-9 + (0.1 + 0.7 < 0.8)", x);
    const int mode = std::fegetround();
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(mode, FE_UPWARD);
    EXPECT_EQ(y, Floats(x.size(), 2));
    const volatile float tiny = 1e-10F;
    EXPECT_GT(tiny * 1e-30F, 0);
}

TEST(Host, ALocaleWithDecimalCommasChangesNothing) {
    struct Commas : std::numpunct<char> {
        char do_decimal_point() const override { return ','; }
        std::string do_grouping() const override { return "\3"; }
    };
    const std::locale before = std::locale::global(std::locale(std::locale(), new Commas));
    for (const char* name : {"de_DE.UTF-8", "fr_FR.UTF-8"}) std::setlocale(LC_ALL, name);
    Floats y;
    EXPECT_NO_THROW(y = run<float>("2 * 1.5 + x * 1234.5", Floats{0, 2}));
    std::locale::global(before);
    EXPECT_EQ(y, (Floats{3, 2472}));
}

}  // namespace
}  // namespace fw::test
