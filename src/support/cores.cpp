#include "support/cores.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string>
#include <thread>

#include "support/fail.h"
#include "support/process.h"

namespace fw {
namespace {

constexpr int most_threads = 1024;

/// Without a limit, version 2 says "max" and version 1 says -1. Neither reads as positive.
std::optional<int> quota_in(const std::filesystem::path& group) {
    long long quota = 0;
    long long period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
        std::ifstream(group / "cpu.cfs_quota_us") >> quota;
        std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) return std::nullopt;
    return static_cast<int>(std::min<long long>((quota + period - 1) / period, most_threads));
}

int cores_by_affinity() {
#if defined(__linux__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

std::optional<int> cgroup_cores(const std::filesystem::path& membership,
                                const std::filesystem::path& mount) {
    std::optional<int> tightest;
    std::ifstream lines(membership);
    // Each line is ID:CONTROLLERS:PATH, with no controllers in version 2.
    for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                            std::getline(lines, controllers, ':') &&
                                            std::getline(lines, path);) {
        for (auto group = std::filesystem::path(path).relative_path();;
             group = group.parent_path()) {
            if (const auto quota = quota_in(mount / controllers / group)) {
                tightest = std::min(tightest.value_or(*quota), *quota);
            }
            if (group.empty()) break;
        }
    }
    return tightest;
}

int usable_cores() {
    if (const auto text = environment("FLOPWISE_THREADS")) {
        int threads = 0;
        const char* end = text->data() + text->size();
        if (std::from_chars(text->data(), end, threads).ptr != end || threads < 1 ||
            threads > most_threads) {
            fail(ErrorKind::argument, "FLOPWISE_THREADS is '{}'; it must be a number from 1 to {}",
                 *text, most_threads);
        }
        return threads;
    }
    return std::min(cores_by_affinity(),
                    cgroup_cores("/proc/self/cgroup", "/sys/fs/cgroup").value_or(most_threads));
}

std::size_t usable_memory() {
    std::size_t bytes = physical_memory();
    for (const char* path :
         {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
        if (std::size_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
    }
    return bytes;
}

}  // namespace fw
