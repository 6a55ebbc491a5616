// Many threads make calls of every kind, on every device at once.
#include <sys/resource.h>

#include <future>
#include <iostream>
#include <random>

#include "harness/harness.h"
#include "runtime/queue/registry.h"
#include "support/text.h"

/// LLVM is not instrumented, so the sanitizer cannot see the atomics that guard its lazy globals.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's name
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
    return "race:libLLVM";
}

namespace fw::test {
namespace {

constexpr int threads = 16;

/// A device, and kernels that all the threads share.
class Station {
public:
    explicit Station(const std::string& id) : device_(id) {}

    /// Whether the answer was right.
    bool call(std::minstd_rand& random) const {
        const auto k = static_cast<float>(random() % 100);
        // The longest is spread over the CPU's threads.
        const std::size_t count = random() % 64 == 0 ? 70000 : 1 + random() % 200;
        const Floats x(count, k);
        const Floats successors(count, k + 1);
        Floats y(count);
        switch (random() % 8) {
            case 0: add_(x, 1, y); return y == successors;
            case 1: unplaced_(x, 1, y); return y == successors;
            case 2: compile_again()(x, 1, y); return y == successors;
            case 3: return called_back(device_.upload(x)).to_vector<float>() == successors;
            case 4:
                return total_.evaluate(x)[0].to_vector<float>()[0] == k * static_cast<float>(count);
            case 5: return look_up_.evaluate(Ints{0, 0}, x)[0].to_vector<float>() == Floats{k, k};
            case 6:
                return fails(ErrorKind::run, "'table'",
                             [&] { look_up_.evaluate(Ints{0, -1}, x)[0].to_vector<float>(); });
            default: return squared({k, 1, 0, k}) == Floats{k * k, 2 * k, 0, k * k};
        }
    }

private:
    Kernel made(const std::string& text) const { return Kernel(text, {.device = device_.id()}); }
    Kernel compile_again() const { return made("y = x + k"); }

    Array called_back(const Array& array) const {
        const auto done = std::make_shared<std::promise<void>>();
        add_.launch(array, 1, array).then([done](const std::exception_ptr&) { done->set_value(); });
        done->get_future().wait();
        return array;
    }

    Floats squared(const Floats& elements) const {
        const Array matrix = Array::view(elements.data(), {2, 2});
        return matmul(matrix, matrix, {.device = device_.id()}).to_vector<float>();
    }

    Device device_;
    Kernel add_ = compile_again();
    Kernel unplaced_{"y = x + k"};
    Kernel total_ = made("sum(x)");
    Kernel look_up_ = made("float f(int i, const float table[]) { return table[i]; }");
};

std::vector<Station> stations() {
    std::vector<Station> all;
    if (const auto ids = environment("FLOPWISE_STRESS_DEVICES")) {
        for (const std::string_view id : split(*ids, ',')) all.emplace_back(std::string(id));
    } else {
        for (const Device& device : Device::all()) all.emplace_back(device.id());
    }
    return all;
}

long wrong_answers(const std::vector<Station>& all, long calls, unsigned seed) {
    std::array<std::future<long>, threads> counts;
    for (std::future<long>& count : counts) {
        count = std::async(std::launch::async, [&, own_seed = ++seed] {
            std::minstd_rand random(own_seed);
            long wrong = 0;
            for (long i = 0; i < calls / threads; ++i)
                wrong += all[random() % all.size()].call(random) ? 0 : 1;
            return wrong;
        });
    }
    long wrong = 0;
    for (std::future<long>& count : counts) wrong += count.get();
    return wrong;
}

double peak_mebibytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / (is_macos ? 1 << 20 : 1 << 10);
}

/// The first round compiles, and fills the pools. The peaks are for a person to read.
TEST(Threads, MakeMixedCallsOnEveryDevice) {
    constexpr int rounds = 5;
    const long calls = std::stol(environment("FLOPWISE_STRESS_CALLS").value_or("4000"));
    const std::vector<Station> all = stations();
    for (int round = 0; round < rounds; ++round) {
        EXPECT_EQ(wrong_answers(all, calls / rounds, round * threads), 0);
        std::cout << "Peak memory after round " << round << ": " << peak_mebibytes() << " MiB\n"
                  << std::flush;
    }
    EXPECT_EQ(runtime::cpu_queue().allocator.usage().in_use, 0U);
}

}  // namespace
}  // namespace fw::test
