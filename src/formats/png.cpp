#include "formats/png.h"
#include <zlib.h>
#include <algorithm>
#include <cmath>
#include "devices/host/host_device.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/text.h"

namespace fw::formats {
namespace {

std::string big_endian(std::uint64_t value, int bytes = 4) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> 8 * bytes);
    return text;
}

void write_chunk(AtomicFile& file, std::string_view type, std::string_view data) {
    const std::string body = std::string(type).append(data);
    file.write(big_endian(data.size()));
    file.write(body);
    file.write(big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size())));
}

std::string deflated(const std::string& bytes) {
    uLongf size = compressBound(bytes.size());
    std::string packed(size, '\0');
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                 reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK)
        throw std::bad_alloc();
    packed.resize(size);
    return packed;
}

}  // namespace

std::int64_t write_png(const std::filesystem::path& path, const runtime::Array& image) {
    const runtime::Axes& shape = image.shape;
    const std::int64_t channels = image.rank() == 3 ? shape[2] : 1;
    const bool is_picture = (image.rank() == 2 || image.rank() == 3) &&
                            (channels == 1 || channels == 3 || channels == 4);
    if (!is_picture || image.count() == 0 || std::max(shape[0], shape[1]) > INT32_MAX) {
        fail(ErrorKind::argument,
             "a picture's shape is (rows, columns), with a last axis of 3 or 4 for colour, but the "
             "output's is {}",
             shape_text(shape.all()));
    }
    const int depth = image.type == DType::uint16 ? 16 : 8;
    const double brightest = (1 << depth) - 1;
    const double scale = is_integer(image.type) ? 1 : brightest;

    std::string rows;
    std::int64_t written = 0;
    std::int64_t clipped = 0;
    for_each_offset(shape.all(), image.strides.all(), [&](std::int64_t offset) {
        // Each row starts by saying that it is not filtered.
        if (written++ % (shape[1] * channels) == 0) rows += '\0';
        const double level = std::round(
            scale *
            Scalar::load(image.type, devices::host_pointer(image.origin + offset)).as_double());
        const double held = level > 0 ? std::min(level, brightest) : 0;
        if (held != level) ++clipped;
        rows += big_endian(static_cast<std::uint64_t>(held), depth / 8);
    });

    const int colour_type = channels == 1 ? 0 : (channels == 3 ? 2 : 6);
    constexpr std::size_t longest_chunk = 1 << 20;
    const std::string data = deflated(rows);
    AtomicFile file(path);
    file.write("\x89PNG\r\n\x1a\n");
    write_chunk(file, "IHDR",
                big_endian(shape[1]) + big_endian(shape[0]) + big_endian(depth, 1) +
                    big_endian(colour_type, 1) + big_endian(0, 3));
    for (std::size_t at = 0; at < data.size(); at += longest_chunk)
        write_chunk(file, "IDAT", std::string_view(data).substr(at, longest_chunk));
    write_chunk(file, "IEND", {});
    file.commit();
    return clipped;
}

}  // namespace fw::formats
