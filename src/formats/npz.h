// NumPy's .npz files: ZIP archives of .npy files, stored or deflated, with or without ZIP64.
#pragma once

#include <filesystem>

#include "formats/csv.h"

namespace fw::formats {

class NpzFile {
public:
    explicit NpzFile(const std::filesystem::path& path);

    /// Without their `.npy`.
    std::vector<std::string> names() const;
    /// Checks the member's CRC. The array is read-only.
    runtime::Array read(const std::string& name) const;

private:
    struct Member {
        std::string name;
        std::uint64_t flags;
        std::uint64_t method;
        std::uint64_t crc;
        std::uint64_t size;
        std::uint64_t stored_size;
        std::uint64_t header_at;
    };

    void read_directory();
    runtime::Array bytes_of(const Member& member) const;

    std::string path_;
    runtime::Array file_;
    std::vector<Member> members_;
};

/// Replaces the file only once it is whole.
void write_npz(const std::filesystem::path& path, const std::vector<Column>& arrays,
               bool compresses);

}  // namespace fw::formats
