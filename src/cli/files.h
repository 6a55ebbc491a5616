// The input files of one command.
#pragma once

#include <map>
#include <set>

#include "cli/commands.h"
#include "cli/file_kinds.h"
#include "cli/values.h"
#include "formats/csv_table.h"
#include "formats/npz.h"

namespace fw::cli {

/// The file that a command is going to replace, and the names that it will write there.
struct Replacement {
    std::string path;
    std::vector<std::string> names;
};

/// Opens each file once, so that it may be a pipe, and reads all of a table's columns together.
class Files {
public:
    explicit Files(const TableRequest& request);

    /// Tells, before a table is looked at, that a column of it will be wanted, by name or number.
    void expect(const std::string& path, const std::string& column);
    /// The same, for a name that it may or may not have.
    void hope_for(const std::string& name) { hoped_for_.push_back(name); }

    FileKind kind(const std::string& path) { return file(path).kind; }
    const formats::CsvTable& table(const std::string& path);
    const formats::NpzFile& archive(const std::string& path);

    /// Puts it in `place`, at the latest in `finish`. With `words`, it is a column of text.
    void fetch(const FilePart& source, const Wanted& wanted, const std::vector<std::string>& words,
               runtime::Array& place);
    /// From the first table that has it. Returns its name, in the encoding of its cells.
    std::string fetch_text(const std::string& column, std::vector<std::string>& place);

    /// Throws if the replacement would lose part of an input.
    void finish(const Replacement& replacement);

private:
    struct File {
        std::string name;
        formats::Input bytes;
        FileKind kind = FileKind::table;
        std::optional<formats::NpzFile> archive;
        std::optional<formats::CsvTable> table;
        bool is_read_whole = false;
        std::vector<formats::CsvColumn> columns;
        std::vector<std::function<void(formats::CsvColumn&)>> deliveries;
    };

    File& file(const std::string& path);
    void fetch_column(const FilePart& source, const Wanted& wanted,
                      const std::vector<std::string>& words, runtime::Array& place);
    static std::vector<std::string> lost_from(const File& file, const Replacement& replacement);

    formats::CsvOptions options_;
    std::vector<std::string> hoped_for_;
    std::map<std::string, std::set<std::string>> expected_;
    std::map<std::string, File> files_;
};

}  // namespace fw::cli
