#include "cli/output.h"
#include <unistd.h>
#include "cli/commands.h"
#include "formats/gzip.h"
#include "formats/mapped_array.h"
#include "formats/npz.h"
#include "formats/png.h"
#include "runtime/memory/structs.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::cli {
namespace {

namespace fs = std::filesystem;
using runtime::Array;

constexpr std::int64_t rows_at_each_end_of_a_terminal = 10;

void write_picture(const fs::path& path, const Array& image) {
    if (image.element != nullptr)
        fail(ErrorKind::argument, "a picture has real numbers, but {}", names_of_fields(image));
    if (const std::int64_t clipped = formats::write_png(path, image)) {
        warn(fmt::format("{} outside {} clipped in {}", count_of(clipped, "value"),
                         is_float(image.type) ? "0 to 1" : "0 to 255", path.string()));
    }
}

void check_destination(const fs::path& path, std::size_t outputs) {
    const fs::path kind = path.extension();
    if (kind != ".npy" && kind != ".npz" && kind != ".png") {
        fail(ErrorKind::argument,
             "the output file's name must end in .npy, .npz, .csv or .png, unlike {}",
             path.string());
    }
    if (kind != ".npz" && outputs > 1) {
        fail(ErrorKind::argument,
             "a {} file holds one array, but the kernel has {}; write a .npz or .csv file",
             kind.string(), count_of(outputs, "output"));
    }
}

}  // namespace

void add_columns(std::vector<formats::Column>& columns, const formats::Column& array,
                 int inner_axes) {
    const Array& values = array.values;
    if (inner_axes > 0) {
        const int axis = shape_of(values).size() - inner_axes;
        for (std::int64_t i = 0; i < values.shape[axis]; ++i)
            add_columns(columns, {fmt::format("{}_{}", array.name, i), values.slice(axis, i, 1, 1)},
                        inner_axes - 1);
    } else if (values.element != nullptr) {
        for (const Struct::Field& field : values.element->fields) {
            add_columns(columns,
                        {fmt::format("{}.{}", array.name, field.name),
                         field_of(values, field.name).value()},
                        static_cast<int>(field.shape.size()));
        }
    } else {
        columns.push_back(array);
    }
}

Destination::Destination(fs::path path, std::size_t outputs) : path_(std::move(path)) {
    if (path_ == "-" || path_ == "/dev/stdout") path_.clear();
    if (!is_csv()) check_destination(path_, outputs);
    if (path_.extension() == ".npy") npy_.emplace(path_);
}

bool Destination::is_csv() const {
    std::error_code missing;
    const bool is_pipe_or_device = !path_.has_extension() && fs::is_other(path_, missing);
    return path_.empty() || is_pipe_or_device || path_.extension() == ".csv" ||
           path_.string().ends_with(".csv.gz");
}

Array Destination::allocate(DType type, const Axes& shape) {
    return npy_ ? npy_->allocate(type, shape) : formats::allocate_anywhere(type, shape);
}

void Destination::write(const std::vector<formats::Column>& arrays,
                        FunctionRef<std::vector<formats::Column>()> columns, bool compresses) {
    formats::require_unchanged_inputs();
    if (path_.extension() == ".npz") return formats::write_npz(path_, arrays, compresses);
    if (npy_) return npy_->write(arrays[0].values);
    if (path_.extension() == ".png") return write_picture(path_, arrays[0].values);
    const auto to_screen = [](std::string_view text) { print(text); };
    if (!path_.empty()) {
        AtomicFile file(path_);
        const auto to_file = [&](std::string_view bytes) { file.write(bytes); };
        const auto write_csv = [&](formats::Sink sink) { formats::write_csv(columns(), sink); };
        path_.extension() == ".gz" ? formats::write_gzip(write_csv, to_file) : write_csv(to_file);
        file.commit();
    } else if (isatty(STDOUT_FILENO) != 0) {
        formats::write_csv(columns(), to_screen, rows_at_each_end_of_a_terminal);
    } else {
        formats::write_csv(columns(), to_screen);
    }
}

}  // namespace fw::cli
