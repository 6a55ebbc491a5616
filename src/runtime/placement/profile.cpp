#include "runtime/placement/profile.h"

#include <cmath>
#include <cstring>

#include "devices/host/host_device.h"
#include "runtime/memory/host_copy.h"
#include "runtime/memory/transfer.h"
#include "runtime/queue/registry.h"
#include "support/parallel.h"
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

/// GPUs large and small do about this much work for each byte that their memory can move.
constexpr double work_per_byte = 8;

double best_seconds(int runs, FunctionRef<void()> job) {
    double best = INFINITY;
    for (int i = 0; i < runs; ++i) {
        const Stopwatch watch;
        job();
        best = std::min(best, watch.seconds());
    }
    return best;
}

Array scratch_bytes(Queue& queue, std::size_t bytes) {
    const auto count = static_cast<std::int64_t>(bytes);
    Array array = Array::allocate(queue, DType::uint8, Axes({&count, 1}));
    // Pages that were never written are all one page of zeros.
    if (queue.is_host) std::memset(devices::host_pointer(array.origin), 1, bytes);
    return array;
}

std::size_t affordable(const Queue& queue, std::size_t bytes) {
    return std::min({bytes, queue.allocator.room() / 4, queue.device.limits.most_array_bytes});
}

double round_trip_seconds(Queue& queue, std::size_t bytes, int runs) {
    const Array host = scratch_bytes(cpu_queue(), bytes);
    return best_seconds(runs, [&] { download(upload(queue, host), host); });
}

}  // namespace

Profile typical_cpu() {
    return {.latency = 1e-6,
            .bandwidth = 1e10 * std::min(thread_count(), 8),
            .rate = 5e10 * thread_count()};
}

Profile typical_gpu() {
    return {.start_seconds = 0.4, .latency = 30e-6, .bandwidth = 2e10, .rate = 4e12};
}

Profile measure_profile(Queue& queue) {
    if (queue.is_host) {
        Profile profile = typical_cpu();
        profile.bandwidth = measure_memory_bandwidth(queue, 64 << 20);
        return profile;
    }
    const std::size_t bytes = affordable(queue, 32 << 20);
    return {.latency = 1.5 * round_trip_seconds(queue, 64, 20),
            .bandwidth = 2 * static_cast<double>(bytes) / round_trip_seconds(queue, bytes, 3),
            .rate = work_per_byte * measure_memory_bandwidth(queue, 128 << 20)};
}

double measure_memory_bandwidth(Queue& queue, std::size_t bytes) {
    const Array from = scratch_bytes(queue, affordable(queue, bytes));
    const Array to = scratch_bytes(queue, from.bytes());
    // A GPU's copies are so short that the wait for one would show.
    const int copies = queue.is_host || queue.device.features.is_software ? 1 : 4;
    const double seconds = best_seconds(3, [&] {
        if (queue.is_host) return copy_on_host(from, to);
        for (int i = 0; i < copies; ++i)
            queue.device.copy(*to.memory(), *from.memory(), from.origin);
        queue.finish();
    });
    return 2.0 * copies * static_cast<double>(from.bytes()) / seconds;
}

}  // namespace fw::runtime
