// Where results go: the file given with -o, or for an empty path, standard output.
#pragma once

#include <filesystem>
#include "formats/csv.h"

namespace fw::cli {

/// Before the run, so that a slip in the name does not waste it.
void check_destination(const std::filesystem::path& path, std::size_t outputs);

/// The one array to a .npy or .png file, or the columns as CSV.
void write_results(const std::filesystem::path& path, const runtime::Array& array,
                   FunctionRef<std::vector<formats::Column>()> columns);

}  // namespace fw::cli
