#include <filesystem>

#include "cli/commands.h"
#include "formats/encoding.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"

namespace fw::cli {
namespace {

/// A file may be called anything, but a word like `x` is a kernel even if such a file exists.
bool names_a_file(const std::string& argument) {
    if (argument.find_first_of("\n{") != std::string::npos) return false;
    std::error_code missing;
    const bool exists = std::filesystem::exists(argument, missing) &&
                        !std::filesystem::is_directory(argument, missing);
    if (argument.ends_with(".fw") && !exists)
        fail(ErrorKind::argument, "there is no file {}", argument);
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
    return lang::number_words(file_or_text, formats::narrowed(bytes).value_or(bytes));
}

Options KernelRequest::options() const {
    Options options{.device = device,
                    .precision = precision_named(precision),
                    .entry = entry,
                    .variant = variant};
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
