#include <filesystem>

#include "cli/commands.h"
#include "cli/file_kinds.h"
#include "formats/encoding.h"
#include "formats/input.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"

namespace fw::cli {
namespace {

/// Whether no kernel's text would look like that.
bool looks_like_a_path(const std::string& argument) {
    const std::string extension = lowered(std::filesystem::path(argument).extension().string());
    const std::vector sources =
        split(".fw .glsl .frag .vert .comp .hlsl .wgsl .metal .cl .cu .c .cpp .h .py .txt", ' ');
    const bool has_code = argument.find_first_of("=(*") != std::string::npos;
    return extension == ".fw" ||
           (!has_code && (std::ranges::count(sources, extension) > 0 ||
                          (argument.starts_with('/') && !argument.starts_with("//")) ||
                          argument.starts_with("./") || argument.starts_with("../")));
}

/// A file may be called anything, but a word like `x` is a kernel even if such a file exists.
bool names_a_file(const std::string& argument) {
    if (argument.find_first_of("\n{") != std::string::npos) return false;
    if (has_data_extension(argument) && !lowered(argument).ends_with(".txt") &&
        argument.find_first_of("#(*") == std::string::npos)
        fail(ErrorKind::argument, "{} is data; give the kernel first, and then its inputs",
             argument);
    std::error_code missing;
    const bool is_folder = std::filesystem::is_directory(argument, missing);
    const bool exists = std::filesystem::exists(argument, missing) && !is_folder;
    if (!exists && looks_like_a_path(argument))
        fail(ErrorKind::argument, "there is no file {}{}", argument,
             is_folder ? ", only a folder" : "");
    return exists && argument.find_first_of("./") != std::string::npos;
}

}  // namespace

Precision precision_named(const std::string& name) {
    for (const Precision known : {Precision::precise, Precision::fast, Precision::reproducible}) {
        if (name == name_of(known)) return known;
    }
    fail(ErrorKind::argument,
         "unknown precision '{}'; the precisions are precise, fast and reproducible", name);
}

lang::NumberedWords KernelRequest::source() const {
    if (!names_a_file(file_or_text)) return lang::number_words(Options().name, file_or_text);
    const std::string bytes = read_file(file_or_text);
    const auto text = formats::reading(file_or_text, [&] { return formats::decoded(bytes); });
    return lang::number_words(file_or_text, text.value_or(bytes));
}

Options KernelRequest::options() const {
    Options options{.device = device,
                    .precision = precision_named(precision),
                    .entry = entry,
                    .variant = variant,
                    .outputs = outputs};
    if (!dtype.empty()) {
        options.dtype =
            dtype_named(dtype == "float" ? "float32" : (dtype == "double" ? "float64" : dtype));
        if (!options.dtype)
            fail(ErrorKind::argument, "unknown dtype '{}'; it must be float32 or float64", dtype);
    }
    if (names_a_file(file_or_text)) options.name = file_or_text;
    return options;
}

}  // namespace fw::cli
