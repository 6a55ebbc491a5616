// NumPy's .npz files, which are ZIP archives of .npy files, by libzip.
#pragma once

#include <filesystem>

#include "formats/csv.h"
#include "formats/input.h"

struct zip;

namespace fw::formats {

class NpzFile {
public:
    /// `name` is for errors.
    NpzFile(std::string name, Input file);

    /// Without their `.npy`.
    const std::vector<std::string>& names() const { return names_; }
    /// Checks the member's CRC. The array is read-only.
    runtime::Array read(const std::string& name) const;

private:
    runtime::Array unpack(std::size_t member) const;

    std::string name_;
    Input file_;
    std::shared_ptr<zip> archive_;
    std::vector<std::string> names_;
};

/// Replaces the file only once it is whole.
void write_npz(const std::filesystem::path& path, const std::vector<Column>& arrays,
               bool compresses);

}  // namespace fw::formats
