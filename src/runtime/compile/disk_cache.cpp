#include "runtime/compile/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <dirent.h>
#include <sys/file.h>
#include <algorithm>
#include <memory>
#include <thread>
#include <vector>

#include "support/fail.h"
#include "support/file.h"
#include "support/process.h"
#include "support/stopwatch.h"

namespace fw::runtime {
namespace {

namespace fs = std::filesystem;

/// Entries are spread over this many folders, each with its share of the capacity, so that making
/// room reads only one.
constexpr unsigned shard_count = 16;
constexpr std::string_view extension = ".fwcache";

/// An entry is this, and then the blob. Holding the whole key means that a name can collide safely.
std::string header_for(const std::string& key, std::string_view blob) {
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(blob.data()), blob.size());
    return fmt::format("flopwise {}\n{:016x} {:016x} {:08x}\n{}", FLOPWISE_VERSION, key.size(),
                       blob.size(), checksum, key);
}

bool only_ours(const fs::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_private_folder(const fs::path& folder) {
    std::error_code ignored;
    fs::create_directories(folder.parent_path(), ignored);
    mkdir(folder.c_str(), S_IRWXU);
}

struct Entry {
    fs::path path;
    std::uintmax_t bytes;
    fs::file_time_type last_used;
};

/// Other processes may be removing files meanwhile, so errors only shorten the list.
std::vector<Entry> entries_in(const fs::path& shard) {
    std::vector<Entry> entries;
    std::error_code error;
    for (fs::directory_iterator file(shard, error), end; file != end; file.increment(error)) {
        const bool is_abandoned = file->path().filename().string().starts_with(".flopwise-");
        if (file->path().extension() != extension && !is_abandoned) continue;
        const std::uintmax_t bytes = file->file_size(error);
        if (!error) entries.push_back({file->path(), bytes, file->last_write_time(error)});
    }
    return entries;
}

void trim(const fs::path& shard, std::uintmax_t capacity) {
    std::vector<Entry> entries = entries_in(shard);
    std::ranges::sort(entries, std::greater(), &Entry::last_used);
    std::uintmax_t total = 0;
    std::error_code ignored;
    for (const Entry& entry : entries) {
        total += entry.bytes;
        if (total > capacity) fs::remove(entry.path, ignored);
    }
}

fs::path shard_of(const fs::path& folder, std::size_t hash) {
    return folder / fmt::format("{:x}", hash % shard_count);
}

}  // namespace

DiskCache DiskCache::for_user() {
    if (const auto chosen = environment("FLOPWISE_CACHE_DIR")) {
        return DiskCache((fs::path(*chosen) / "").parent_path());
    }
    if (const auto caches = environment("XDG_CACHE_HOME"))
        return DiskCache(fs::path(*caches) / "flopwise");
    if (const auto home = environment("HOME"))
        return DiskCache(fs::path(*home) / (is_macos ? "Library/Caches" : ".cache") / "flopwise");
    return DiskCache(fmt::format("/tmp/flopwise-cache-{}", geteuid()));
}

bool DiskCache::is_private() const {
    return only_ours(folder_);
}

fs::path DiskCache::path_for(const std::string& key) const {
    const std::size_t hash = std::hash<std::string>()(key);
    return shard_of(folder_, hash) / fmt::format("{:016x}{}", hash, extension);
}

std::optional<std::string> DiskCache::find(const std::string& key) const try {
    const fs::path path = path_for(key);
    if (!is_private() || !only_ours(path.parent_path()) || access(path.c_str(), R_OK) != 0) {
        return std::nullopt;
    }
    const std::string entry = read_file(path);
    std::string blob = entry.substr(std::min(header_for(key, "").size(), entry.size()));
    if (!entry.starts_with(header_for(key, blob))) return std::nullopt;
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return blob;
} catch (const Error&) {
    return std::nullopt;
}

void DiskCache::store(const std::string& key, const std::string& blob) const try {
    const fs::path path = path_for(key);
    make_private_folder(folder_);
    if (!is_private()) return;
    make_private_folder(path.parent_path());
    AtomicFile file(path);
    file.write(header_for(key, blob) + blob);
    file.commit();
    trim(path.parent_path(), capacity_ / shard_count);
} catch (const Error&) {
    return;  // The next run compiles again.
}

void DiskCache::in_turn(const std::string& key, FunctionRef<void()> action) const {
    const fs::path shard = path_for(key).parent_path();
    make_private_folder(folder_);
    if (is_private()) make_private_folder(shard);
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(shard.c_str()), closedir);
    // The holder may have been stopped.
    constexpr double patience = 20;
    const Stopwatch watch;
    while (folder && flock(dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           watch.seconds() < patience)
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    action();
}

DiskCache::Usage DiskCache::usage() const {
    Usage usage;
    for (unsigned shard = 0; shard < shard_count; ++shard) {
        for (const Entry& entry : entries_in(shard_of(folder_, shard))) {
            ++usage.entries;
            usage.bytes += entry.bytes;
        }
    }
    return usage;
}

DiskCache::Usage DiskCache::clear() const {
    const Usage before = usage();
    for (unsigned shard = 0; shard < shard_count; ++shard) {
        for (const Entry& entry : entries_in(shard_of(folder_, shard))) {
            std::error_code error;
            fs::remove(entry.path, error);
            if (error)
                fail(ErrorKind::file, "cannot remove {}: {}", entry.path.string(), error.message());
        }
    }
    return before;
}

}  // namespace fw::runtime
