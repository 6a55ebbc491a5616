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
constexpr const char* own_cgroups = "/proc/self/cgroup";
constexpr const char* cgroup_mount = "/sys/fs/cgroup";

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

/// Past memory.high, which is systemd's MemoryHigh, a process is not killed but crawls.
std::optional<std::size_t> memory_limit_in(const std::filesystem::path& group) {
    std::optional<std::size_t> least;
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        if (std::size_t limit = 0; std::ifstream(group / file) >> limit)
            least = std::min(least.value_or(limit), limit);
    }
    return least;
}

template <class T>
std::optional<T> tightest(const std::filesystem::path& membership,
                          const std::filesystem::path& mount,
                          std::optional<T> (*limit_in)(const std::filesystem::path&)) {
    std::optional<T> least;
    std::ifstream lines(membership);
    // Each line is ID:CONTROLLERS:PATH, with no controllers in version 2.
    for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                            std::getline(lines, controllers, ':') &&
                                            std::getline(lines, path);) {
        for (auto group = std::filesystem::path(path).relative_path();;
             group = group.parent_path()) {
            if (const auto limit = limit_in(mount / controllers / group))
                least = std::min(least.value_or(*limit), *limit);
            if (group.empty()) break;
        }
    }
    return least;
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
    return tightest(membership, mount, quota_in);
}

std::optional<std::size_t> cgroup_memory(const std::filesystem::path& membership,
                                         const std::filesystem::path& mount) {
    return tightest(membership, mount, memory_limit_in);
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
                    cgroup_cores(own_cgroups, cgroup_mount).value_or(most_threads));
}

std::size_t usable_memory() {
    return std::min(physical_memory(), cgroup_memory(own_cgroups, cgroup_mount).value_or(SIZE_MAX));
}

}  // namespace fw
