#include "formats/png.h"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "devices/host/host_device.h"
#include "formats/gzip.h"
#include "formats/mapped_array.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"

namespace fw::formats {
namespace {

/// libpng's state. Its errors leave it as exceptions, in place of its own longjmp.
struct Png {
    explicit Png(bool is_to_read)
        : is_read(is_to_read),
          state((is_read ? png_create_read_struct : png_create_write_struct)(
              PNG_LIBPNG_VER_STRING, nullptr,
              [](png_structp, const char* cause) { throw Error(ErrorKind::file, cause); },
              [](png_structp, const char*) {})),
          info(png_create_info_struct(state)) {
        if (info == nullptr) throw std::bad_alloc();
        png_set_user_limits(state, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    }
    ~Png() {
        is_read ? png_destroy_read_struct(&state, &info, nullptr)
                : png_destroy_write_struct(&state, &info);
    }
    Png(const Png&) = delete;
    Png& operator=(const Png&) = delete;

    bool is_read;
    png_structp state;
    png_infop info;
};

void take_bytes(png_structp state, png_bytep to, std::size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(state));
    if (count > rest.size()) fail(ErrorKind::file, "it is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
}

void put_bytes(png_structp state, png_bytep from, std::size_t count) {
    static_cast<AtomicFile*>(png_get_io_ptr(state))->write({reinterpret_cast<char*>(from), count});
}

}  // namespace

runtime::Array parse_png(std::string_view bytes) {
    const Png png(true);
    png_set_read_fn(png.state, &bytes, take_bytes);
    // Only the samples matter, so no profile or text is unpacked.
    png_set_keep_unknown_chunks(png.state, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png.state, png.info);
    const std::int64_t rows = png_get_image_height(png.state, png.info);
    const std::int64_t columns = png_get_image_width(png.state, png.info);
    if (png_get_rowbytes(png.state, png.info) > bytes.size() * greatest_deflate_ratio / rows)
        fail(ErrorKind::file, "it is cut short, and cannot hold {} by {} pixels", columns, rows);
    if (png_get_color_type(png.state, png.info) == PNG_COLOR_TYPE_PALETTE)
        png_set_palette_to_rgb(png.state);
    if (png_get_bit_depth(png.state, png.info) < 8) png_set_expand_gray_1_2_4_to_8(png.state);
    png_set_swap(png.state);
    const int passes = png_set_interlace_handling(png.state);
    png_read_update_info(png.state, png.info);

    Axes shape(std::array{rows, columns});
    if (const int channels = png_get_channels(png.state, png.info); channels > 1)
        shape.push_back(channels);
    const runtime::Array image = allocate_anywhere(
        png_get_bit_depth(png.state, png.info) == 16 ? DType::uint16 : DType::uint8, shape);
    for (std::int64_t i = 0; i < passes * rows; ++i) {
        std::byte* row = devices::host_pointer(image.origin + i % rows * image.strides[0]);
        png_read_row(png.state, reinterpret_cast<png_bytep>(row), nullptr);
    }
    png_read_end(png.state, nullptr);
    return image;
}

std::int64_t write_png(const std::filesystem::path& path, const runtime::Array& image) {
    constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const Axes& shape = image.shape;
    const std::int64_t channels = image.rank() == 3 ? shape[2] : 1;
    const bool is_picture = (image.rank() == 2 || image.rank() == 3) && channels <= 4;
    if (!is_picture || image.count() == 0 || std::max(shape[0], shape[1]) > INT32_MAX) {
        fail(ErrorKind::argument,
             "a picture's shape is (rows, columns), with a last axis of 3 or 4 for colour, but the "
             "output's is {}",
             shape_text(shape.all()));
    }
    const int depth = image.type == DType::uint16 ? 16 : 8;
    const double brightest = (1 << depth) - 1;
    const double scale = is_integer(image.type) ? 1 : brightest;

    AtomicFile file(path);
    const Png png(false);
    png_set_write_fn(png.state, &file, put_bytes, [](png_structp) {});
    png_set_IHDR(png.state, png.info, shape[1], shape[0], depth, colour_types.at(channels - 1),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png.state, png.info);
    std::vector<png_byte> row;
    std::int64_t clipped = 0;
    for_each_offset(shape.all(), image.strides.all(), [&](std::int64_t offset) {
        const double level = std::round(
            scale *
            Scalar::load(image.type, devices::host_pointer(image.origin + offset)).as_double());
        const auto held = static_cast<int>(level > 0 ? std::min(level, brightest) : 0);
        if (held != level) ++clipped;
        if (depth == 16) row.push_back(held >> 8);
        row.push_back(held);
        if (std::ssize(row) < shape[1] * channels * depth / 8) return;
        png_write_row(png.state, row.data());
        row.clear();
    });
    png_write_end(png.state, nullptr);
    file.commit();
    return clipped;
}

}  // namespace fw::formats
