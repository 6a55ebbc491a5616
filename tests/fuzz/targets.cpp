// The libFuzzer targets. FLOPWISE_FUZZ names one. Each may throw any error but an internal one.
#include <unistd.h>

#include <map>

#include "formats/csv_table.h"
#include "formats/mapped_array.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/png.h"
#include "lang/unit.h"
#include "lang/words.h"
#include "support/fail.h"
#include "support/process.h"

namespace fw::test {
namespace {

using Path = std::filesystem::path;

void fuzz_kernel(const Path& path, std::size_t size) {
    const lang::Unit program("kernel", lang::number_words("kernel", read_file(path)).text);
    const Precision precision = size % 2 == 0 ? Precision::precise : Precision::fast;
    const graph::Graph graph =
        program.translate(program.plain_typing(DType::float32), "", precision);
    for (const graph::Node& node : graph.nodes) {
        if (const auto* map = node.as<graph::Map>()) verify(map->body);
    }
}

void touch_each_element(const runtime::Array& array) {
    const formats::NpyBytes bytes = formats::npy_bytes(array);
    std::string copy = bytes.preamble;
    copy += formats::chars_of(bytes.elements);
}

void fuzz_npy(const Path& path, std::size_t /*size*/) {
    touch_each_element(formats::read_npy(path));
}

void fuzz_npz(const Path& path, std::size_t /*size*/) {
    const formats::NpzFile archive("archive", formats::open_input(path));
    for (const std::string& name : archive.names()) touch_each_element(archive.read(name));
}

void fuzz_png(const Path& path, std::size_t /*size*/) {
    touch_each_element(formats::parse_png(formats::chars_of(formats::open_input(path))));
}

void fuzz_csv(const Path& path, std::size_t size) {
    using namespace formats;
    const std::array<CsvOptions, 8> options{{{},
                                             {},
                                             {},
                                             {';', ','},
                                             {' ', '.'},
                                             {.decimal_mark = ',', .has_header = true},
                                             {.has_header = false, .has_comments = false},
                                             {.skipped_lines = 1, .encoding = "windows-1252"}}};
    CsvOptions chosen = options[size % options.size()];
    chosen.wanted_names = {"x", "y", "kind"};
    chosen.least_width = size % 3;
    const CsvTable table("table", open_input(path), chosen);
    std::vector<CsvColumn> columns{
        {0, std::nullopt},
        {table.find("kind").value_or(0), DType::int16, {"call", "caf\u00e9"}},
        {table.find("x").value_or(table.layout().width - 1), DType::float64}};
    table.read(columns);
    write_csv({{"text", {}, &columns[0].texts}, {"x", columns[2].values}}, [](std::string_view) {});
    const std::array types{DType::int32, DType::boolean, DType::float32, DType::float64,
                           DType::float64};
    CsvColumn matrix{table.first_column(), types[size % types.size()], {}, table.width()};
    table.read({&matrix, 1});
    touch_each_element(matrix.values);
}

/// A reader passes on any error as one of its own kind, so only the words tell. They are compared
/// as hashes, or the fuzzer would learn them and have an error quote them from its input.
bool tells_of_internal_error(std::string_view message) {
    constexpr std::string_view words = "internal error, please report";
    constexpr std::hash<std::string_view> hash;
    for (; !message.empty(); message.remove_prefix(1)) {
        if (hash(message.substr(0, words.size())) == hash(words)) return true;
    }
    return false;
}

/// A pipe is read into the heap, where the sanitizer sees an overrun that a mapped page would hide.
bool feed(std::span<const std::uint8_t> bytes) {
    static const auto target = std::map<std::string, void (*)(const Path&, std::size_t)>{
        {"kernel", fuzz_kernel},
        {"npy", fuzz_npy},
        {"npz", fuzz_npz},
        {"png", fuzz_png},
        {"csv", fuzz_csv}}.at(environment("FLOPWISE_FUZZ").value_or(""));
    constexpr std::size_t pipe_capacity = 1 << 14;
    std::array<int, 2> ends{};
    if (bytes.size() > pipe_capacity || pipe(ends.data()) != 0) return false;
    const bool is_written = write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes);
    close(ends[1]);
    try {
        if (is_written) target(fmt::format("/dev/fd/{}", ends[0]), bytes.size());
    } catch (const Error& error) {
        if (tells_of_internal_error(error.what())) throw;
    }
    close(ends[0]);
    formats::require_unchanged_inputs();
    return is_written;
}

}  // namespace
}  // namespace fw::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    return fw::test::feed({data, size}) ? 0 : -1;
}
