// Opening input files, and noticing when another program changes one that is in use.
#pragma once

#include "support/fail.h"
#include "support/file.h"

namespace fw::formats {

using Input = std::shared_ptr<const Mapping>;

/// Mapped, or unpacked if it is gzip. If the file is then cut short under a reader, the process
/// says so and ends with status 1.
Input open_input(const std::filesystem::path& path);

/// Throws if one has been written to since it was opened. Those out of use are then forgotten.
void require_unchanged_inputs();

inline std::string_view chars_of(const Input& input) {
    return {input->bytes().data(), input->bytes().size()};
}

/// Calls `read`, and names the file in any error.
auto reading(std::string_view name, const auto& read) try {
    return read();
} catch (const Error& error) {
    fail(ErrorKind::file, "cannot read {}: {}", name, error.what());
}

}  // namespace fw::formats
