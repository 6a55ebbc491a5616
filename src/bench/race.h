// Timing several ways to do one job, at growing sizes.
#pragma once

#include <functional>

#include "bench/results.h"
#include "runtime/queue/queue.h"
#include "support/stopwatch.h"

namespace fw::bench {

/// For a quick benchmark. It leaves time to start the drivers, and to end the last measurement.
constexpr double quick_seconds = 21;

constexpr std::int64_t largest_size = std::int64_t{1} << 40;

struct Plan {
    /// The CPU is first.
    std::vector<runtime::Queue*> devices;
    /// Empty for the usual ones.
    std::vector<std::int64_t> sizes;
    Precision precision = Precision::precise;
    bool is_quick = false;
    /// For one study. Past it, nothing is tuned, and a series that has a size gets no more.
    double most_seconds = 1e9;
    /// Is told what is being timed.
    std::function<void(const std::string&)> tell;
};

/// The CPU, and then those named between commas, or else every GPU, the real ones first.
std::vector<runtime::Queue*> devices_named(std::string_view list);

/// From `first` to `last`, each `factor` times the one before.
std::vector<std::int64_t> growing_sizes(std::int64_t first, std::int64_t last, int factor);

/// After a call to warm up. It leaves the size, the bytes and the mismatches at 0.
Point time_calls(FunctionRef<void()> call, const Plan& plan);

struct Runner {
    Series series;
    /// Verifies and times it at the size that was last set. An error ends the series.
    std::function<Point()> measure;
};

/// All take their turn at one size before the next, and each is dropped once its calls would take
/// too long. The time grows as the size to that `power`.
std::vector<Series> climb(std::vector<Runner> runners, const std::vector<std::int64_t>& sizes,
                          int power, const Plan& plan, FunctionRef<void(std::int64_t)> set_size);

/// The sweep of a device that has several variants, or else none. `time` throws for one that fails.
void add_sweep(std::vector<Sweep>& sweeps, Sweep sweep, const std::vector<std::string>& variants,
               const Plan& plan, FunctionRef<double(const std::string&)> time);

std::vector<Hardware> describe_hardware(const Plan& plan);

/// Sets every byte of a host array to ones, so that an answer left from before cannot pass.
void poison(const runtime::Array& array);

}  // namespace fw::bench
