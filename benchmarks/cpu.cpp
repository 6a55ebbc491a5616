#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <filesystem>

#include <dlfcn.h>
#include <unistd.h>
#include "race.h"
#include "support/fail.h"
#include "support/parallel.h"
#include "workloads.h"

namespace {

const std::string peer_name = "GCC " + std::to_string(__GNUC__) + ", OpenMP";

fw::Kernel on_cpu(const std::string& text, fw::Precision precision = fw::Precision::precise) {
    return fw::Kernel(text, {.device = "cpu", .precision = precision});
}

/// Checks each entrant's answer, races them, and returns the speed of `precise` over the peer's.
double compare(const std::string& title, const std::string& text, const std::function<void()>& peer,
               const std::function<void(const fw::Kernel&)>& call,
               const std::function<void()>& check) {
    const fw::Kernel precise = on_cpu(text);
    const fw::Kernel fast = on_cpu(text, fw::Precision::fast);
    const std::vector<Entrant> entrants{{peer_name, repeated(peer)},
                                        {"flopwise", repeated([&] { call(precise); })},
                                        {"flopwise, fast", repeated([&] { call(fast); })}};
    for (const Entrant& entrant : entrants) {
        entrant.run(1);
        check();
    }
    const std::vector<double> seconds = report_race(title, entrants, 1);
    return seconds[0] / seconds[1];
}

double compare_map(const std::string& title, const char* text, float high,
                   decltype(peers::linear) peer) {
    constexpr long count = 1 << 24;
    Floats x = uniform(count, high);
    Floats y(count);
    return compare(
        title, text, [&] { peer(x.data(), y.data(), count); },
        [&](const fw::Kernel& kernel) { kernel(x, y); },
        [&] {
            verify(text, {view(x)}, {}, view(y), 1e-6);
            std::ranges::fill(y, NAN);
        });
}

double compare_orbit() {
    constexpr long count = 1 << 20;
    const std::string text = kernel_file("orbit.fw");
    Velocities v(count);
    Floats x(count);
    Floats y(count);
    return compare(
        "orbit, 2^20", text,
        [&] { peers::orbit(v.x.data(), v.y.data(), x.data(), y.data(), count); },
        [&](const fw::Kernel& kernel) { kernel(v.x, v.y, orbit_steps, x, y); },
        [&] {
            verify(text, {view(v.x), view(v.y)}, {orbit_steps}, view(x), 1e-5);
            std::ranges::fill(x, NAN);
        });
}

void compare_mandelbrot() {
    constexpr long side = 1024;
    constexpr int limit = 256;
    Floats cx;
    Floats cy;
    for (long row = 0; row < side; ++row) {
        for (long column = 0; column < side; ++column) {
            cx.push_back(-2 + 3.0F * static_cast<float>(column) / side);
            cy.push_back(-1.5F + 3.0F * static_cast<float>(row) / side);
        }
    }
    std::vector<int> expected(cx.size());
    std::vector<int> trips(cx.size());
    const auto peer = [&](std::vector<int>& out) {
        peers::mandelbrot(cx.data(), cy.data(), limit, out.data(), side * side);
    };
    peer(expected);
    compare(
        "mandelbrot, 2^20", kernel_file("mandelbrot.fw"), [&] { peer(trips); },
        [&](const fw::Kernel& kernel) { kernel(cx, cy, limit, trips); },
        [&] {
            // At the set's edge the last bit decides, and fusing changes it.
            long differences = 0;
            for (std::size_t i = 0; i < trips.size(); ++i)
                differences += trips[i] != expected[i] ? 1 : 0;
            if (differences > side * side / 200)
                fw::fail(fw::ErrorKind::run, "{} pixels differ", differences);
            std::ranges::fill(trips, -1);
        });
}

void compare_small_call() {
    const Floats x = uniform(1024, 100);
    Floats y(x.size());
    const fw::Kernel kernel = on_cpu(linear_text);
    report_race("linear, 1,024",
                {{"the arithmetic, as a loop",
                  repeated([&] { peers::linear_serial(x.data(), y.data(), 1024); })},
                 {"flopwise, a warm call", repeated([&] { kernel(x, y); })}},
                20000);
}

/// Each in a new process with an empty cache, so loading LLVM is included.
void report_first_call() {
    namespace fs = std::filesystem;
    Dl_info program{};
    dladdr(reinterpret_cast<void*>(report_first_call), &program);
    std::vector<double> samples;
    for (int i = 0; i < 9; ++i) {
        std::string cache = fs::temp_directory_path() / "flopwise-XXXXXX";
        const std::string command = fmt::format("FLOPWISE_CACHE_DIR='{}' '{}' first-call",
                                                mkdtemp(cache.data()), program.dli_fname);
        FILE* child = popen(command.c_str(), "r");
        std::array<char, 64> line{};
        const bool answered =
            child != nullptr && std::fgets(line.data(), line.size(), child) != nullptr;
        if (answered) samples.push_back(std::stod(line.data()));
        if (child != nullptr) pclose(child);
        fs::remove_all(cache);
        if (!answered) fw::fail(fw::ErrorKind::run, "the first call failed");
    }
    fmt::print("  {:<24}{:<28}{:>9.3f} ms\n", "damped, first call", "flopwise, with loading LLVM",
               1e3 * median(samples));
}

}  // namespace

void time_first_call() {
    const Floats x = uniform(1024, 10);
    Floats y(x.size());
    fmt::print("{}\n", seconds_for([&] { on_cpu(damped_text)(x, y); }));
}

void benchmark_cpu() {
    peers::use_threads(fw::thread_count());
    fmt::print("{}, {} threads\n", fw::Device("cpu").name(), fw::thread_count());
    double product = compare_map("linear, 2^24", linear_text, 100, peers::linear);
    product *= compare_map("damped, 2^24", damped_text, 10, peers::damped);
    product *= compare_orbit();
    fmt::print("  {:<64}{:>8.2f}x\n", "geometric mean of those three, precise", std::cbrt(product));
    compare_mandelbrot();
    compare_small_call();
    report_first_call();
}
