// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <memory>

#include "runtime/array.h"
#include "support/file.h"

namespace fw::formats {

/// An array that borrows the file's pages. Writing to it does not change the file.
struct NpyFile {
    std::shared_ptr<MappedFile> pages;
    runtime::Array array;
};

/// Versions 1 to 3, in either byte order and either layout.
NpyFile read_npy(const std::filesystem::path& path);

/// The array must be in the host's memory.
void write_npy(const std::filesystem::path& path, const runtime::Array& array);

}  // namespace fw::formats
