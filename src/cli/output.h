#pragma once

#include <filesystem>
#include <optional>

#include "formats/csv.h"
#include "formats/npy.h"

namespace fw::cli {

/// One column for each field of the array's elements, and each place on its last `inner_axes`.
void add_columns(std::vector<formats::Column>& columns, const formats::Column& array,
                 int inner_axes);

/// Where results go: the file given with -o, or for none or `-`, standard output.
class Destination {
public:
    /// Make it before the run, so that a slip in the name does not waste that.
    Destination(std::filesystem::path path, std::size_t outputs);

    /// For a result, which may be larger than the memory.
    runtime::Array allocate(DType type, const Axes& shape);

    bool is_csv() const;

    /// The arrays to a .npy, .npz or .png file, or the columns as CSV.
    void write(const std::vector<formats::Column>& arrays,
               FunctionRef<std::vector<formats::Column>()> columns, bool compresses = false);

private:
    std::filesystem::path path_;
    std::optional<formats::NpyWriter> npy_;
};

}  // namespace fw::cli
