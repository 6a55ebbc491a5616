// NumPy's .npy files.
#pragma once

#include <filesystem>

#include "runtime/memory/array.h"
#include "support/file.h"

namespace fw::formats {

/// Versions 1 to 3, in either byte order and either layout. The array is read-only, and where it
/// can be, is the file's own pages.
runtime::Array read_npy(const std::filesystem::path& path);

/// The same, from a host array of a whole file's bytes.
runtime::Array parse_npy(const runtime::Array& bytes);

/// A whole file, in its two parts.
struct NpyBytes {
    std::string preamble;
    runtime::Array elements;
};

/// The array must be in the host's memory.
NpyBytes npy_bytes(const runtime::Array& array);

/// Replaces the file only once it is whole.
class NpyWriter {
public:
    explicit NpyWriter(const std::filesystem::path& path) : file_(path) {}

    /// For the array that will be written. One that is too large for memory lies in the file
    /// itself.
    runtime::Array allocate(DType type, const Axes& shape);
    /// The array must be in the host's memory.
    void write(const runtime::Array& array);

private:
    AtomicFile file_;
    std::shared_ptr<Mapping> pages_;
};

}  // namespace fw::formats
