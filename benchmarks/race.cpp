#include "race.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

double seconds_for(const std::function<void()>& job) {
    const auto start = std::chrono::steady_clock::now();
    job();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

std::function<void(int)> repeated(std::function<void()> job) {
    return [job = std::move(job)](int repeats) {
        for (int i = 0; i < repeats; ++i) job();
    };
}

std::vector<double> race(const std::vector<Entrant>& entrants, int repeats, Pace pace) {
    constexpr int samples_per_turn = 3;
    std::vector<std::vector<double>> samples(entrants.size());
    for (int turn = 0; turn < pace.turns; ++turn) {
        for (std::size_t i = 0; i < entrants.size(); ++i) {
            std::this_thread::sleep_for(std::chrono::milliseconds(pace.pause_ms));
            entrants[i].run(repeats);
            for (int sample = 0; sample < samples_per_turn; ++sample) {
                samples[i].push_back(seconds_for([&] { entrants[i].run(repeats); }) / repeats);
            }
        }
    }
    std::vector<double> medians(entrants.size());
    std::ranges::transform(samples, medians.begin(), median);
    return medians;
}

void print_row(const std::string& title, const std::string& name, double seconds,
               double peer_seconds) {
    const bool is_short = peer_seconds < 1e-4;
    fmt::print("  {:<24}{:<28}{:>9.3f} {}{:>8.2f}x\n", title, name,
               seconds * (is_short ? 1e6 : 1e3), is_short ? "us" : "ms", peer_seconds / seconds);
}

std::vector<double> report_race(const std::string& title, const std::vector<Entrant>& entrants,
                                int repeats) {
    std::vector<double> seconds = race(entrants, repeats);
    for (std::size_t i = 0; i < entrants.size(); ++i) {
        print_row(i == 0 ? title : "", entrants[i].name, seconds[i], seconds[0]);
    }
    return seconds;
}
