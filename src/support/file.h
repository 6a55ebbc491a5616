#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace fw {

/// The whole of a file or a pipe.
std::string read_file(const std::filesystem::path& path);

/// A file's bytes, mapped so that only the pages in use take memory. Changes stay in memory.
class MappedFile {
public:
    explicit MappedFile(const std::filesystem::path& path);
    ~MappedFile();
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;

    std::span<char> bytes() const { return bytes_; }

private:
    std::span<char> bytes_;
    std::string unmappable_;  ///< The contents of a pipe, or of an empty file.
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
    void commit();

private:
    std::filesystem::path path_;
    std::filesystem::path temporary_;
    int descriptor_ = -1;
};

}  // namespace fw
