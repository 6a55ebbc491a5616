#include "cli/files.h"

#include "formats/encoding.h"
#include "formats/mapped_array.h"
#include "formats/npy.h"
#include "formats/png.h"
#include "support/numbers.h"
#include "support/text.h"

namespace fw::cli {
namespace {

std::string on_disk(const std::string& path) {
    return path == "-" ? "/dev/stdin" : path;
}

formats::CsvOptions csv_options(const TableRequest& request) {
    const std::map<std::string, char> separators{{"", 0},           {"tab", '\t'},  {"\\t", '\t'},
                                                 {"space", ' '},    {"comma", ','}, {"none", '\n'},
                                                 {"semicolon", ';'}};
    const std::string& separator = request.separator;
    if (!separators.contains(separator) && (separator.size() > 1 || separator == "\""))
        fail(ErrorKind::argument, "--separator takes one character, tab, space or none, not '{}'",
             separator);
    if (!request.decimal_mark.empty() && request.decimal_mark != "." && request.decimal_mark != ",")
        fail(ErrorKind::argument, "--decimal takes . or , and not '{}'", request.decimal_mark);
    // An unknown encoding is a wrong call, and not the fault of a file.
    formats::decoded("", request.encoding);
    return {separators.contains(separator) ? separators.at(separator) : separator[0],
            request.decimal_mark.empty() ? '\0' : request.decimal_mark[0],
            request.has_header,
            request.has_comments,
            request.skipped_lines,
            request.encoding};
}

}  // namespace

Files::Files(const TableRequest& request) : options_(csv_options(request)) {}

void Files::expect(const std::string& path, const std::string& column) {
    expected_[path].insert(column);
}

Files::File& Files::file(const std::string& path) {
    if (files_.contains(path)) return files_[path];
    if (std::error_code missing; !std::filesystem::exists(on_disk(path), missing))
        fail(ErrorKind::argument, "there is no file {}", path);
    File& opened = files_[path];
    opened.name = path == "-" ? "standard input" : path;
    opened.bytes = formats::open_input(on_disk(path));
    opened.kind = formats::reading(opened.name,
                                   [&] { return kind_of(path, formats::chars_of(opened.bytes)); });
    return opened;
}

const formats::CsvTable& Files::table(const std::string& path) {
    File& opened = file(path);
    if (opened.table) return *opened.table;
    formats::CsvOptions options = options_;
    options.wanted_names = hoped_for_;
    options.least_width = expected_[path].size();
    for (const std::string& column : expected_[path]) {
        std::size_t number = 0;
        parse_number(column, number);
        options.least_width = std::max(options.least_width, number);
        options.wanted_names.push_back(column);
    }
    return opened.table.emplace(opened.name, opened.bytes, options);
}

const formats::NpzFile& Files::archive(const std::string& path) {
    File& opened = file(path);
    return opened.archive ? *opened.archive : opened.archive.emplace(opened.name, opened.bytes);
}

void Files::fetch(const FilePart& source, const Wanted& wanted,
                  const std::vector<std::string>& words, runtime::Array& place) {
    const File& from = file(source.path);
    if (from.kind == FileKind::table) return fetch_column(source, wanted, words, place);
    if (from.kind == FileKind::archive) {
        const formats::NpzFile& members = archive(source.path);
        const std::string own(members.names().size() == 1 ? members.names()[0] : wanted.name);
        place = members.read(source.part.empty() ? own : source.part);
        return;
    }
    if (!source.part.empty())
        fail(ErrorKind::argument, "{} holds one array, so leave out ':{}'", from.name, source.part);
    place = formats::reading(from.name, [&] {
        return from.kind == FileKind::picture ? formats::parse_png(formats::chars_of(from.bytes))
                                              : formats::parse_npy(formats::bytes_in(from.bytes));
    });
}

void Files::fetch_column(const FilePart& source, const Wanted& wanted,
                         const std::vector<std::string>& words, runtime::Array& place) {
    if (source.part.empty() && !wanted.is_matrix) hope_for(std::string(wanted.name));
    const formats::CsvTable& from = table(source.path);
    File& opened = file(source.path);
    std::optional<std::size_t> column;
    if (!source.part.empty()) {
        column = from.require(source.part);
    } else if (!wanted.is_matrix) {
        column = from.width() == 1 ? from.first_column() : from.find(std::string(wanted.name));
    }
    if (!column && !words.empty()) from.require(std::string(wanted.name));
    opened.is_read_whole |= !column;
    // This type does not widen a formula.
    const DType type = words.empty() ? wanted.list_type : DType::int16;
    opened.columns.push_back({column.value_or(from.first_column()), type, words});
    if (!column) opened.columns.back().width = from.width();
    opened.deliveries.emplace_back([&place](formats::CsvColumn& read) { place = read.values; });
}

std::string Files::fetch_text(const std::string& column, std::vector<std::string>& place) {
    File* from = nullptr;
    for (auto& [path, opened] : files_) {
        if (opened.table && (!from || (!from->table->find(column) && opened.table->find(column))))
            from = &opened;
    }
    if (from == nullptr)
        fail(ErrorKind::argument, "--keep carries columns of a CSV input, and there is none");
    const std::size_t number = from->table->require(column);
    from->columns.push_back({number, std::nullopt});
    from->deliveries.emplace_back(
        [&place](formats::CsvColumn& read) { place = std::move(read.texts); });
    const bool is_ascii = std::ranges::all_of(column, [](unsigned char c) { return c < 128; });
    return is_ascii ? column : from->table->layout().names.at(number);
}

/// A file that is one array may give way to any other, as a .npy file does.
std::vector<std::string> Files::lost_from(const File& file, const Replacement& replacement) {
    const auto is_written = [&](const std::string& name) {
        return std::ranges::count(replacement.names, name) > 0;
    };
    std::vector<std::string> lost;
    if (file.archive && file.archive->names().size() > 1)
        std::ranges::remove_copy_if(file.archive->names(), std::back_inserter(lost), is_written);
    if (!file.table) return lost;
    const formats::CsvLayout& layout = file.table->layout();
    if (file.table->has_titles()) lost.emplace_back("the lines above its table");
    std::set<std::size_t> kept;
    for (const formats::CsvColumn& column : file.columns) {
        if (!column.type) kept.insert(column.number);
    }
    const std::size_t width = file.is_read_whole ? file.table->first_column() : layout.width;
    for (std::size_t i = 0; i < width && layout.width > 1; ++i) {
        const bool has_name = !layout.names.empty() && !layout.names[i].empty();
        if (!kept.contains(i) && !(has_name && is_written(layout.names[i])))
            lost.push_back(has_name ? layout.names[i] : fmt::format("column {}", i + 1));
    }
    return lost;
}

void Files::finish(const Replacement& replacement) {
    for (auto& [path, opened] : files_) {
        std::error_code absent;
        if (!std::filesystem::equivalent(on_disk(path), replacement.path, absent)) continue;
        if (const std::vector lost = lost_from(opened, replacement); !lost.empty())
            fail(ErrorKind::argument,
                 "{} is an input, and replacing it would lose {}; write to another file{}",
                 replacement.path, join(lost),
                 opened.table ? ", or carry columns with --keep" : "");
    }
    for (auto& [path, opened] : files_) {
        if (!opened.columns.empty()) opened.table->read(opened.columns);
        for (std::size_t i = 0; i < opened.columns.size(); ++i)
            opened.deliveries[i](opened.columns[i]);
    }
    files_.clear();
    formats::require_unchanged_inputs();
}

}  // namespace fw::cli
