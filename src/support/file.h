#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace fw {

/// The whole of a file or a pipe.
std::string read_file(const std::filesystem::path& path);

/// A file's bytes, of which only the pages in use take memory, and none of it private.
class Mapping {
public:
    /// To read. A pipe is read whole.
    explicit Mapping(const std::filesystem::path& path);
    /// To read and write, in a file with no name in TMPDIR or /var/tmp.
    explicit Mapping(std::size_t scratch_bytes);
    /// Stands in for a file, as for what one has been unpacked to.
    static std::shared_ptr<const Mapping> holding(std::string contents);
    ~Mapping();
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;

    std::span<char> bytes() const { return bytes_; }
    /// Gives back the pages of that part of a file that is being read. They return if touched.
    void forget(std::size_t begin, std::size_t end) const;
    /// Whether a file that is being read has been written to or cut. A signal handler may ask.
    bool has_changed() const;

private:
    friend class AtomicFile;
    Mapping() = default;
    Mapping(int descriptor, std::size_t bytes, const std::filesystem::path& path);

    std::span<char> bytes_;
    std::string unmappable_;  ///< The contents of a pipe, or of an empty file.
    int descriptor_ = -1;
    std::array<std::int64_t, 3> stamp_{};  ///< Its size, and when it was last written.
};

/// Writes under a temporary name and renames on `commit`, so that a reader sees the old file or
/// the new one, whole. A device or a pipe, such as /dev/stdout, is written directly.
class AtomicFile {
public:
    explicit AtomicFile(std::filesystem::path path);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    void write(std::string_view bytes);
    /// Moves the place of the next write as `lseek` does, and returns it.
    std::int64_t seek(std::int64_t offset, int whence);
    /// Makes it that long, to be filled in place. Null for a device or a pipe.
    std::shared_ptr<Mapping> map(std::size_t bytes);
    void commit();

private:
    std::filesystem::path path_;
    bool is_direct_ = false;
    /// Empty while the file has no name, as Linux allows, so that a kill leaves nothing behind.
    std::filesystem::path temporary_;
    int descriptor_ = -1;
};

}  // namespace fw
