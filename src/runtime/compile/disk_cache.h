#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include "support/function_ref.h"

namespace fw::runtime {

/// Compiled code, kept between runs. It is disposable: a miss is all that a damaged, foreign or
/// unwritable cache can cause. Any number of processes may share one.
class DiskCache {
public:
    static constexpr std::uintmax_t default_capacity = 512 << 20;

    explicit DiskCache(std::filesystem::path folder, std::uintmax_t capacity = default_capacity)
        : folder_(std::move(folder)), capacity_(capacity) {}

    /// In FLOPWISE_CACHE_DIR, or else in the user's cache folder.
    static DiskCache for_user();

    std::optional<std::string> find(const std::string& key) const;
    /// Makes room by dropping the entries used longest ago.
    void store(const std::string& key, const std::string& blob) const;

    /// Runs `action` once no other process is running one for that key, or has had long enough.
    void in_turn(const std::string& key, FunctionRef<void()> action) const;

    struct Usage {
        std::size_t entries = 0;
        std::uintmax_t bytes = 0;
    };
    Usage usage() const;
    /// Removes the entries, and nothing else that may be in the folder.
    Usage clear() const;

    const std::filesystem::path& folder() const { return folder_; }
    std::uintmax_t capacity() const { return capacity_; }
    /// Entries are machine code, so a folder that anyone else can write is not used.
    bool is_private() const;

private:
    std::filesystem::path path_for(const std::string& key) const;

    std::filesystem::path folder_;
    std::uintmax_t capacity_;
};

}  // namespace fw::runtime
