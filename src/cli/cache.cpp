#include <fmt/format.h>

#include "cli/commands.h"
#include "runtime/compile/disk_cache.h"

namespace fw::cli {
namespace {

double mebibytes(std::uintmax_t bytes) {
    return static_cast<double>(bytes) / (1 << 20);
}

}  // namespace

void show_cache() {
    const auto cache = runtime::DiskCache::for_user();
    const auto [entries, bytes] = cache.usage();
    print(fmt::format("folder:  {}\nentries: {}\nsize:    {:.2f} MiB of {:.0f} MiB\n",
                      cache.folder().string(), entries, mebibytes(bytes),
                      mebibytes(cache.capacity())));
    if (std::error_code missing; exists(cache.folder(), missing) && !cache.is_private()) {
        print("The cache is not used, because another user owns this folder or can write to it.\n");
    }
}

void clear_cache() {
    const auto cache = runtime::DiskCache::for_user();
    const auto [entries, bytes] = cache.clear();
    print(fmt::format("removed {} {} ({:.2f} MiB) from {}\n", entries,
                      entries == 1 ? "entry" : "entries", mebibytes(bytes),
                      cache.folder().string()));
}

}  // namespace fw::cli
