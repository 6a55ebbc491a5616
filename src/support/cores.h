#pragma once

#include <filesystem>
#include <optional>

namespace fw {

/// How many threads to compute on: FLOPWISE_THREADS, or else what affinity and cgroups allow.
int usable_cores();

/// The tightest CPU quota, in cores, of the process's cgroups and their ancestors.
/// `membership` is /proc/self/cgroup and `mount` is /sys/fs/cgroup.
std::optional<int> cgroup_cores(const std::filesystem::path& membership,
                                const std::filesystem::path& mount);

/// Their tightest limit on memory, in bytes.
std::optional<std::size_t> cgroup_memory(const std::filesystem::path& membership,
                                         const std::filesystem::path& mount);

/// The host's memory in bytes, or the less that a container, Slurm or systemd allows.
std::size_t usable_memory();

}  // namespace fw
