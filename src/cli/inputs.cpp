#include "cli/inputs.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "formats/mapped_array.h"
#include "runtime/memory/structs.h"
#include "runtime/memory/transfer.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

/// Finds the text for each input. NAME=VALUE overrides a bare file.
class Matcher {
public:
    Matcher(std::vector<std::string> names, const std::vector<std::string>& arguments)
        : texts(names.size()), names_(std::move(names)) {
        for (const std::string& argument : arguments) {
            const std::size_t equals = argument.find('=');
            if (equals == std::string::npos || argument.find('/') < equals) {
                bare_files_.push_back(argument);
                continue;
            }
            const std::string name = argument.substr(0, equals);
            if (place_of(name) == names_.size())
                fail(ErrorKind::argument, "the kernel has no input '{}'; {}{}", name, inputs_text(),
                     did_you_mean(name, names_));
            give(place_of(name), argument.substr(equals + 1));
        }
        for (std::size_t i = 0; i < names_.size(); ++i) {
            if (texts[i].empty()) open_.push_back(i);
        }
    }

    /// `constants` are those of the formula's, which no file may have too.
    void match_bare_files(Files& files, const std::vector<std::string>& constants) {
        announce(files);
        for (const std::string& file : bare_files_) {
            const std::optional<FilePart> source = as_file_part(file);
            const FileKind kind =
                source && source->part.empty() ? files.kind(source->path) : FileKind::array;
            const auto refuse_clash = [&](auto has) {
                const auto name = std::ranges::find_if(constants, has);
                if (name == constants.end()) return;
                fail(ErrorKind::argument,
                     "'{0}' is a constant, but {1} has one too; write np.{0} for the constant, or "
                     "start "
                     "the formula with f({0}) = for the file's",
                     *name, file);
            };
            if (kind == FileKind::table) {
                const formats::CsvTable& table = files.table(source->path);
                refuse_clash([&](const std::string& name) { return table.find(name).has_value(); });
                match_table(file, table);
            } else if (kind == FileKind::archive) {
                const std::vector<std::string> members = files.archive(source->path).names();
                refuse_clash(
                    [&](const std::string& name) { return std::ranges::count(members, name) > 0; });
                match_archive(file, members);
            } else {
                const std::string leaf = std::filesystem::path(file).filename().string();
                const std::string own =
                    source && !source->part.empty() ? source->part : leaf.substr(0, leaf.find('.'));
                refuse_clash([&](const std::string& name) { return name == own; });
                match_one_array(file, own);
            }
        }
    }

    /// What the bare files have instead, for the error about an input that has no value.
    std::string contents;
    /// For each input, or empty.
    std::vector<std::string> texts;

private:
    std::size_t place_of(std::string_view name) const {
        return std::ranges::find(names_, name) - names_.begin();
    }
    std::string inputs_text() const {
        return names_.empty() ? "it has no inputs" : "its inputs are " + join(names_);
    }

    /// Tells of the columns that will be looked for, which helps to find a table's header.
    void announce(Files& files) const {
        for (const std::vector<std::string>* given : {&texts, &bare_files_}) {
            for (const std::string& text : *given) {
                const std::optional<FilePart> source = as_file_part(text);
                if (source && !source->part.empty()) files.expect(source->path, source->part);
                if (!source || !source->part.empty() || given == &texts) continue;
                for (const std::size_t place : open_) files.expect(source->path, names_[place]);
            }
        }
    }

    void give(std::size_t place, const std::string& text) {
        if (!texts[place].empty())
            fail(ErrorKind::argument, "the input '{}' is given twice", names_[place]);
        texts[place] = text;
    }

    void match_one_array(const std::string& file, const std::string& name) {
        const std::size_t place = names_.size() == 1 ? 0 : place_of(name);
        if (place == names_.size())
            fail(ErrorKind::argument, "say which input '{0}' is for, as in NAME={0}; {1}", file,
                 inputs_text());
        if (std::ranges::count(open_, place) > 0) give(place, file);
    }

    /// With no header, a column for each input that is left goes to them in order.
    void match_table(const std::string& file, const formats::CsvTable& table) {
        const bool goes_in_order = bare_files_.size() == 1 && table.width() == open_.size() &&
                                   (table.layout().names.empty() || names_.size() == 1);
        for (std::size_t i = 0; i < open_.size(); ++i) {
            const std::string& name = names_[open_[i]];
            if (table.find(name) || goes_in_order)
                give(open_[i],
                     file + ":" +
                         (table.find(name) ? name : std::to_string(table.first_column() + i + 1)));
        }
        contents += fmt::format("; {} lacks it, and {}", file == "-" ? "standard input" : file,
                                table.columns_text());
    }

    void match_archive(const std::string& file, const std::vector<std::string>& members) {
        for (const std::size_t place : open_) {
            if (std::ranges::count(members, names_[place]) > 0 ||
                (members.size() == 1 && names_.size() == 1))
                give(place, file);
        }
        contents += fmt::format("; {} has {}", file,
                                members.empty() ? "no arrays" : "only " + join(members));
    }

    std::vector<std::string> names_;
    std::vector<std::string> bare_files_;
    /// The inputs that no NAME=VALUE is for.
    std::vector<std::size_t> open_;
};

Wanted wanted_for(const ir::Parameter& input) {
    // An inout keeps its array's type, so a list for one is given the parameter's own.
    const bool keeps_float64 = is_float(input.type) && input.role == ir::Role::in;
    return {input.name, keeps_float64 ? DType::float64 : input.type, input.type,
            input.whole_axes + (input.has_row ? 1 : 0) > 1};
}

}  // namespace

Inputs::Inputs(const runtime::Kernel& kernel, const lang::NumberedWords& source,
               const InputRequest& request, const Replacement& replacement,
               const Completer& complete) {
    const runtime::Parameters parameters = kernel.signature();
    std::vector<std::string> names;
    for (const ir::Parameter& parameter : parameters) {
        if (parameter.is_input()) names.push_back(parameter.name);
    }
    Matcher matcher(names, request.values);
    Files files(request.tables);
    if (!request.kept_columns.empty()) {
        for (const std::string_view name : split(request.kept_columns, ','))
            kept_.push_back({std::string(trimmed(name)), {}});
    }
    for (const formats::Column& column : kept_) files.hope_for(column.name);
    const std::vector<std::string> constants = kernel.unit().bare_constants();
    for (const std::string& name : constants) files.hope_for(name);
    matcher.match_bare_files(files, constants);

    arguments_.resize(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
        const std::string text =
            complete ? complete(parameters[i], matcher.texts[i]) : matcher.texts[i];
        if (text.empty())
            fail(ErrorKind::argument, "the input '{0}' has no value; give it as {0}=VALUE{1}",
                 names[i], matcher.contents);
        const std::optional<FilePart> part = as_file_part(text);
        const auto words = source.by_column.find(names[i]);
        const bool is_text = words != source.by_column.end();
        if (is_text && (!part || files.kind(part->path) != FileKind::table))
            fail(ErrorKind::argument,
                 "the input '{}' is compared with text, so it must be a CSV column", names[i]);
        if (part) {
            files.fetch(*part, wanted_for(parameters[i]),
                        is_text ? words->second : std::vector<std::string>(), arguments_[i].array);
        } else {
            arguments_[i] = parse_value(text, wanted_for(parameters[i]));
        }
    }
    texts_.resize(kept_.size());
    for (std::size_t i = 0; i < kept_.size(); ++i) {
        kept_[i].name = files.fetch_text(kept_[i].name, texts_[i]);
        kept_[i].texts = &texts_[i];
    }
    files.finish(replacement);
    for (std::size_t i = 0; i < names.size(); ++i) {
        runtime::Array& array = arguments_[i].array;
        if (!parameters[i].is_output() || array.is_writable) continue;
        const runtime::Array in_file =
            std::exchange(array, like(array, formats::allocate_anywhere(array.type, array.shape)));
        download(in_file, array);
    }
    if (!request.shape.empty()) shape_ = parse_shape(request.shape);
}

void Inputs::keep_only(std::span<const std::int64_t> rows) {
    for (std::vector<std::string>& column : texts_) {
        if (!rows.empty() && rows.back() >= std::ssize(column))
            fail(ErrorKind::argument, "--keep has {}, and the selection has more",
                 count_of(column.size(), "row"));
        std::vector<std::string> kept;
        for (const std::int64_t row : rows) kept.push_back(column[row]);
        column = std::move(kept);
    }
}

}  // namespace fw::cli
