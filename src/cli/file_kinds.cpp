#include "cli/file_kinds.h"

#include <array>
#include <filesystem>

#include "formats/csv_numbers.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

struct Format {
    std::string_view extensions;
    std::string_view signature;
    /// None if it is not read. `name` then says what it is.
    std::optional<FileKind> kind;
    std::string_view name = {};
};

constexpr std::array<Format, 13> known_formats{{
    {"npy", "\x93NUMPY", FileKind::array},
    {"npz", "PK\3\4", FileKind::archive},
    {"png", "\x89PNG", FileKind::picture},
    {"csv tsv txt", "", FileKind::table},
    {"parquet pq", "PAR1\x15", {}, "a Parquet file"},
    {"arrow feather", "ARROW1", {}, "an Arrow file"},
    {"h5 hdf5 nc", "\x89HDF", {}, "an HDF5 or NetCDF file"},
    {"xls xlsx xlsm ods", "\xd0\xcf\x11\xe0", {}, "a workbook"},
    {"mat", "", {}, "a MATLAB file"},
    {"json jsonl", "", {}, "JSON"},
    {"pkl pickle pt", "", {}, "a pickle"},
    {"jpg jpeg tif tiff gif bmp webp", "\xff\xd8\xff", {}, "a picture other than PNG"},
    {"bz2 xz zst 7z", "", {}, "compressed by other means than gzip"},
}};

const Format* format_named(std::string_view path) {
    std::string name = lowered(path);
    if (name.ends_with(".gz")) name.resize(name.size() - 3);
    for (const Format& format : known_formats) {
        for (const std::string_view extension : split(format.extensions, ' ')) {
            if (name.ends_with(fmt::format(".{}", extension))) return &format;
        }
    }
    return nullptr;
}

/// A number or a generator is itself, even if a file has that name.
bool is_other_file(const std::string& path) {
    std::error_code missing;
    return !formats::is_number(path) && path != "zeros" && path != "linspace" &&
           path != "uniform" && std::filesystem::exists(path, missing);
}

}  // namespace

bool has_data_extension(std::string_view path) {
    return format_named(path) != nullptr;
}

std::optional<FilePart> as_file_part(std::string_view text) {
    text = trimmed(text);
    for (std::size_t end = std::min(text.find(':'), text.size());;
         end = std::min(text.find(':', end + 1), text.size())) {
        const std::string path(text.substr(0, end));
        if (path == "-" || has_data_extension(path) || is_other_file(path))
            return FilePart{path, std::string(text.substr(std::min(end + 1, text.size())))};
        if (end == text.size()) return std::nullopt;
    }
}

FileKind kind_of(const std::string& path, std::string_view bytes) {
    const Format* format = format_named(path);
    if (format != nullptr && format->kind == FileKind::table && bytes.starts_with("PK\3\4"))
        fail(ErrorKind::file, "it is a workbook or an archive; save it as CSV");
    for (const Format& other : known_formats) {
        const bool is_open = format == nullptr || format->kind == FileKind::table;
        if (is_open && !other.signature.empty() && bytes.starts_with(other.signature))
            format = &other;
    }
    if (format == nullptr) return FileKind::table;
    if (!format->kind)
        fail(ErrorKind::file,
             "it is {}, which flopwise does not read; save it as .npy, .npz or CSV", format->name);
    return *format->kind;
}

}  // namespace fw::cli
