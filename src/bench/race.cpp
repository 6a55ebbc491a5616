#include "bench/race.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "bench/present.h"
#include "devices/host/host_device.h"
#include "runtime/kernel.h"
#include "runtime/placement/profile.h"
#include "runtime/queue/registry.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::bench {
namespace {

double expected_seconds(const std::vector<Point>& points, std::int64_t size, int power) {
    if (points.empty()) return 0;
    return points.back().seconds *
           std::pow(static_cast<double>(size) / static_cast<double>(points.back().size), power);
}

/// Some drivers' own copies fall far short of it.
double bandwidth_of_a_kernel(runtime::Queue& queue) {
    const auto count =
        static_cast<std::int64_t>(std::min({std::size_t{512} << 20, queue.allocator.room() / 16,
                                            queue.device.limits.most_array_bytes}) /
                                  4);
    const auto floats = [&] {
        return runtime::Argument{
            .array = runtime::Array::allocate(queue, DType::float32, Axes({&count, 1}))};
    };
    std::array arrays{floats(), floats()};
    runtime::Kernel copy("y = x", {.device = queue.id});
    if (queue.is_host) poison(arrays[0].array);
    return 8 * static_cast<double>(count) /
           time_calls([&] { wait(copy.run({arrays})); },
                      {.devices = {}, .sizes = {}, .is_quick = true, .tell = {}})
               .seconds;
}

}  // namespace

std::vector<runtime::Queue*> devices_named(std::string_view list) {
    std::vector<runtime::Queue*> queues{&runtime::cpu_queue()};
    const auto add = [&](runtime::Queue* queue) {
        if (queue == nullptr || (queue->is_host && queue != queues[0]))
            fail(ErrorKind::argument, "a benchmark takes cpu and GPUs, such as cuda,vulkan");
        if (std::ranges::count(queues, queue) == 0) queues.push_back(queue);
    };
    if (!list.empty()) {
        for (const std::string_view id : split(list, ',')) add(runtime::find_device(trimmed(id)));
        return queues;
    }
    for (const runtime::Availability& backend : runtime::survey_devices()) {
        for (runtime::Queue* queue : backend.queues) {
            if (!queue->is_host) add(queue);
        }
    }
    std::ranges::stable_partition(
        queues, [](const runtime::Queue* queue) { return !queue->device.features.is_software; });
    return queues;
}

std::vector<std::int64_t> growing_sizes(std::int64_t first, std::int64_t last, int factor) {
    std::vector<std::int64_t> sizes;
    for (std::int64_t size = first; size < last; size *= factor) sizes.push_back(size);
    sizes.push_back(last);
    return sizes;
}

Point time_calls(FunctionRef<void()> call, const Plan& plan) {
    // Reading the clock must not count.
    constexpr double shortest_sample = 20e-6;
    const double enough_seconds = plan.is_quick ? 0.01 : 0.08;
    const Stopwatch total;
    call();
    const int calls = static_cast<int>(std::min(1 + shortest_sample / total.seconds(), 100.0));
    std::vector<double> samples;
    while (samples.size() < 3 || (total.seconds() < enough_seconds && samples.size() < 1000)) {
        const Stopwatch watch;
        for (int i = 0; i < calls; ++i) call();
        samples.push_back(watch.seconds() / calls);
    }
    std::ranges::sort(samples);
    const std::size_t count = samples.size();
    return {.seconds = samples[count / 2],
            .spread = (samples[3 * count / 4] - samples[count / 4]) / samples[count / 2]};
}

std::vector<Series> climb(std::vector<Runner> runners, const std::vector<std::int64_t>& sizes,
                          int power, const Plan& plan, FunctionRef<void(std::int64_t)> set_size) {
    const double longest_call = plan.is_quick ? 0.04 : 1;
    const Stopwatch watch;
    for (const std::int64_t size : sizes) {
        bool is_set = false;
        for (auto& [series, measure] : runners) {
            // The rest are compared with the first, so it goes on for longer.
            const bool is_first = &series == &runners[0].series;
            if (!measure) continue;
            if (!is_first && !series.points.empty() && watch.seconds() > plan.most_seconds)
                series.note = "--quick ran out of time";
            if (!series.note.empty() ||
                expected_seconds(series.points, size, power) > (is_first ? 10 : 1) * longest_call) {
                measure = nullptr;
                continue;
            }
            plan.tell(series.label() + " at " + size_text(size));
            if (!std::exchange(is_set, true)) set_size(size);
            try {
                series.points.push_back(measure());
                if (series.points.back().is_wrong()) measure = nullptr;
            } catch (const Error& error) {
                if (is_first && series.points.empty()) throw;
                series.note = error.what();
            }
        }
    }
    std::vector<Series> all;
    all.reserve(runners.size());
    for (Runner& runner : runners) all.push_back(std::move(runner.series));
    return all;
}

void add_sweep(std::vector<Sweep>& sweeps, Sweep sweep, const std::vector<std::string>& variants,
               const Plan& plan, FunctionRef<double(const std::string&)> time) {
    const Stopwatch watch;
    for (const std::string& name : variants) {
        if (variants.size() < 2 || (plan.is_quick && watch.seconds() > 0.4)) break;
        plan.tell(sweep.device + " " + name);
        try {
            sweep.variants.push_back({name, time(name)});
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::device) throw;
        }
    }
    if (sweep.variants.size() > 1) sweeps.push_back(std::move(sweep));
}

std::vector<Hardware> describe_hardware(const Plan& plan) {
    std::vector<Hardware> all;
    for (runtime::Queue* queue : plan.devices) {
        const bool is_software = queue->device.features.is_software;
        Hardware& hardware =
            all.emplace_back(Hardware{queue->id, queue->device.name(), is_software});
        try {
            hardware.bandwidth = measure_memory_bandwidth(*queue, (is_software ? 64 : 256) << 20);
            if (!is_software)
                hardware.bandwidth = std::max(hardware.bandwidth, bandwidth_of_a_kernel(*queue));
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its series will say why
        }
    }
    return all;
}

void poison(const runtime::Array& array) {
    std::memset(devices::host_pointer(array.origin), 0xff, array.bytes());
}

}  // namespace fw::bench
