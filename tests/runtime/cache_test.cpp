#include <atomic>
#include <fstream>
#include <thread>

#include "harness/harness.h"
#include "runtime/compile/disk_cache.h"
#include "runtime/kernel.h"
#include "support/file.h"

namespace fw::test {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

fs::path only_entry(const DiskCache& cache) {
    for (const auto& file : fs::recursive_directory_iterator(cache.folder())) {
        if (file.is_regular_file()) return file.path();
    }
    return {};
}

TEST(DiskCache, FindsOnlyWhatWasStored) {
    const DiskCache cache(fresh_folder() / "new" / "cache");
    EXPECT_EQ(cache.find("key"), std::nullopt);
    cache.store("key", std::string("a\0b", 3));
    EXPECT_EQ(cache.find("key"), std::string("a\0b", 3));
    EXPECT_EQ(cache.find("other"), std::nullopt);
}

TEST(DiskCache, TakesTurns) {
    const DiskCache cache(fresh_folder());
    std::atomic<int> inside = 0;
    std::vector<std::thread> threads(4);
    for (std::thread& thread : threads) {
        thread = std::thread([&] {
            cache.in_turn("key", [&] {
                EXPECT_EQ(++inside, 1);
                std::this_thread::sleep_for(std::chrono::milliseconds(10));
                --inside;
            });
        });
    }
    for (std::thread& thread : threads) thread.join();
}

TEST(DiskCache, AnyDamageIsAMiss) {
    const DiskCache cache(fresh_folder());
    cache.store("key", "machine code");
    const fs::path path = only_entry(cache);
    const std::string whole = read_file(path);
    for (std::size_t i = 0; i < whole.size(); ++i) {
        std::string flipped = whole;
        flipped[i] ^= 1;
        for (const std::string& damaged : {whole.substr(0, i), flipped}) {
            std::ofstream(path, std::ios::binary) << damaged;
            ASSERT_EQ(cache.find("key"), std::nullopt) << i;
        }
    }
    cache.store("key", "rebuilt");
    EXPECT_EQ(cache.find("key"), "rebuilt");
}

TEST(DiskCache, StaysWithinItsCapacity) {
    const DiskCache cache(fresh_folder(), 64000);
    for (int i = 0; i < 300; ++i) cache.store(std::to_string(i), std::string(1000, 'x'));
    EXPECT_LE(cache.usage().bytes, 64000U);
    EXPECT_GE(cache.usage().entries, 32U);
}

TEST(DiskCache, ClearingLeavesOtherFiles) {
    const DiskCache cache(fresh_folder());
    cache.store("key", "code");
    const fs::path notes = only_entry(cache).parent_path() / "notes.txt";
    std::ofstream(notes) << "mine";
    EXPECT_EQ(cache.clear().entries, 1U);
    EXPECT_EQ(cache.find("key"), std::nullopt);
    EXPECT_EQ(read_file(notes), "mine");
}

TEST(DiskCache, IsNotUsedIfOthersCanWriteItOrItCannotBeMade) {
    const DiskCache cache(fresh_folder());
    cache.store("key", "code");
    fs::permissions(cache.folder(), fs::perms::others_write, fs::perm_options::add);
    EXPECT_EQ(cache.find("key"), std::nullopt);

    const DiskCache under_a_file(only_entry(cache) / "cache");
    under_a_file.store("key", "code");
    EXPECT_EQ(under_a_file.find("key"), std::nullopt);
}

TEST(MemoryCache, ServesAKernelMadeAgainAndNewScalarsCompileNothing) {
    const auto origin_of = [](runtime::Kernel& kernel, double scalar) {
        runtime::Argument argument{.number = Scalar::of(scalar)};
        std::vector<runtime::Array> results;
        runtime::Explanation explanation;
        kernel.run({.arguments = {&argument, 1}, .results = &results, .explanation = &explanation});
        return explanation.launches.at(0).code_origin;
    };
    runtime::Kernel first("y = 12345 * k", {});
    runtime::Kernel renamed("z = 12345 * j  # the same", {});
    EXPECT_EQ(origin_of(first, 1), "compiled");
    const std::size_t entries = DiskCache::for_user().usage().entries;
    EXPECT_EQ(origin_of(renamed, 2), "from the memory cache");
    EXPECT_EQ(DiskCache::for_user().usage().entries, entries);
}

}  // namespace
}  // namespace fw::test
