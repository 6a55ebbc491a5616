// Telling a file from other values, and one kind of file from another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fw::cli {

/// Such as `table.csv:price`, `data.npz` or `-`.
struct FilePart {
    std::string path;
    /// Empty for the whole file.
    std::string part;
};

/// Nothing if it names some other kind of value.
std::optional<FilePart> as_file_part(std::string_view text);

/// Whether it ends as the name of a file of data does, be that one that is read or not.
bool has_data_extension(std::string_view path);

enum class FileKind : std::uint8_t { array, archive, picture, table };

/// By its name, or if that says nothing, by its first bytes. Throws for a format that is not read.
FileKind kind_of(const std::string& path, std::string_view bytes);

}  // namespace fw::cli
