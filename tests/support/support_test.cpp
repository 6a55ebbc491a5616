#include <atomic>
#include <cmath>
#include <fstream>
#include <numeric>

#include "harness/harness.h"
#include "support/cores.h"
#include "support/dtype.h"
#include "support/file.h"
#include "support/parallel.h"
#include "support/text.h"
#include "support/tickets.h"

namespace fw::test {
namespace {

namespace fs = std::filesystem;

void write(const fs::path& path, std::string_view text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
}

TEST(Cores, TheTightestCgroupQuotaCounts) {
    const fs::path root = fresh_folder();
    write(root / "v2", "0::/jobs/mine\n");
    write(root / "jobs/mine/cpu.max", "max 100000\n");
    EXPECT_EQ(cgroup_cores(root / "v2", root), std::nullopt);
    write(root / "jobs/cpu.max", "250000 100000\n");
    write(root / "cpu.max", "800000 100000\n");
    EXPECT_EQ(cgroup_cores(root / "v2", root), 3);

    write(root / "v1", "5:memory:/\n4:cpu,cpuacct:/elsewhere\n");
    write(root / "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    write(root / "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(cgroup_cores(root / "v1", root), 1);
}

TEST(Memory, TheTightestCgroupLimitCounts) {
    const fs::path root = fresh_folder();
    write(root / "v2", "0::/slurm/job_7/step_0\n");
    write(root / "slurm/job_7/step_0/memory.max", "max\n");
    EXPECT_EQ(cgroup_memory(root / "v2", root), std::nullopt);
    write(root / "slurm/memory.max", "68719476736\n");
    write(root / "slurm/job_7/memory.max", "8589934592\n");
    write(root / "slurm/job_8/memory.max", "4096\n");
    EXPECT_EQ(cgroup_memory(root / "v2", root), 8589934592);
    write(root / "slurm/job_7/step_0/memory.high", "1073741824\n");
    EXPECT_EQ(cgroup_memory(root / "v2", root), 1073741824);

    write(root / "v1", "5:memory:/slurm/job_7\n4:cpu,cpuacct:/\n");
    write(root / "memory/memory.limit_in_bytes", "9223372036854771712\n");
    write(root / "memory/slurm/job_7/memory.limit_in_bytes", "2147483648\n");
    EXPECT_EQ(cgroup_memory(root / "v1", root), 2147483648);

    // A container sees its own group at the mount's root, under a path of the host's.
    write(root / "container", "5:memory:/docker/abc\n");
    write(root / "memory/memory.limit_in_bytes", "536870912\n");
    EXPECT_EQ(cgroup_memory(root / "container", root), 536870912);
}

TEST(Parallel, RunsEachTaskOnceAndPassesOnAnException) {
    for (int round = 0; round < 2000; ++round) {
        std::vector<std::atomic<int>> runs(round % 37);
        parallel_for(std::ssize(runs), [&](std::int64_t task) { ++runs[task]; });
        for (const auto& count : runs) ASSERT_EQ(count, 1);
    }
    EXPECT_TRUE(fails(ErrorKind::run, "last", [] {
        parallel_for(100, [](std::int64_t task) {
            if (task == 99) throw Error(ErrorKind::run, "last");
        });
    }));
}

TEST(Parallel, ATaskInOrderSeesTheFirstPartOfAllEarlierOnes) {
    for (std::int64_t count = 0; count < 300; ++count) {
        std::vector<std::int64_t> own(count);
        std::vector<std::int64_t> sums(count);
        parallel_for_in_order(count, [&](std::int64_t task, Ticket& ticket) {
            own[task] = task;
            const std::int64_t first = task - ticket.await_earlier().value();
            sums[task] =
                std::accumulate(&own[first], &own[task] + 1, first > 0 ? sums[first - 1] : 0);
            return true;
        });
        for (std::int64_t i = 0; i < count; ++i) ASSERT_EQ(sums[i], i * (i + 1) / 2);
    }
}

TEST(Parallel, NoTaskInOrderGetsPastOneThatFailed) {
    std::atomic<std::int64_t> passed = 0;
    parallel_for_in_order(1000, [&](std::int64_t task, Ticket& ticket) {
        if (task == 500 || !ticket.await_earlier()) return false;
        passed += task > 500 ? 1 : 0;
        return true;
    });
    EXPECT_EQ(passed, 0);
}

TEST(Half, HasTheValuesOfBinary16) {
    const std::vector<std::pair<std::uint16_t, float>> known{
        {0x3c00, 1},       {0xc000, -2},      {0x7bff, 65504},
        {0x0001, 0x1p-24}, {0x0400, 0x1p-14}, {0x3555, 0.333251953125},
        {0x7c00, INFINITY}};
    for (const auto& [bits, value] : known) {
        EXPECT_EQ(half_to_float(bits), value);
        EXPECT_EQ(to_half(value), bits);
    }
    EXPECT_EQ(to_half(2049), to_half(2048));
    EXPECT_EQ(to_half(2051), to_half(2052));
    EXPECT_EQ((Scalar{DType::float16, 0x2e66}).text(), "0.1");
}

TEST(Text, SuggestsOnlyNearNames) {
    const std::vector<std::string> known{"velocity", "x", "mass"};
    EXPECT_EQ(did_you_mean("velocty", known), "; did you mean 'velocity'?");
    EXPECT_EQ(did_you_mean("msas", known), "; did you mean 'mass'?");
    EXPECT_EQ(did_you_mean("y", known), "");
    EXPECT_EQ(did_you_mean("charge", known), "");
}

TEST(AtomicFile, LeavesTheOldFileUntilCommitted) {
    const fs::path path = fresh_folder() / "out";
    write(path, "old");
    AtomicFile(path).write("abandoned");
    EXPECT_EQ(read_file(path), "old");
    AtomicFile file(path);
    file.write("new");
    file.commit();
    EXPECT_EQ(read_file(path), "new");
    EXPECT_EQ(std::distance(fs::directory_iterator(path.parent_path()), {}), 1);
}

}  // namespace
}  // namespace fw::test
