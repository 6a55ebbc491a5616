#include "formats/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "support/fail.h"

namespace fw::formats {
namespace {

constexpr int gzip_window = 16 + MAX_WBITS;

/// Calls `step` with fresh room for as long as it fills that, and returns its last status.
int drain(z_stream& stream, FunctionRef<int()> step, Sink write) {
    std::string room(1 << 16, '\0');
    int status = Z_OK;
    do {
        stream.next_out = reinterpret_cast<Bytef*>(room.data());
        stream.avail_out = room.size();
        status = step();
        write(std::string_view(room).substr(0, room.size() - stream.avail_out));
    } while (status == Z_OK && stream.avail_out == 0);
    return status;
}

}  // namespace

std::string gunzipped(std::string_view bytes) {
    z_stream stream{};
    if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
    std::string all;
    const auto step = [&] {
        // zlib counts in 32 bits.
        const std::size_t offered = std::min<std::size_t>(bytes.size(), 1 << 30);
        stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream.avail_in = offered;
        const int status = inflate(&stream, Z_NO_FLUSH);
        bytes.remove_prefix(offered - stream.avail_in);
        return status;
    };
    for (;;) {
        const int status = drain(stream, step, [&](std::string_view piece) { all += piece; });
        if (status == Z_OK) continue;
        if (status != Z_STREAM_END) fail(ErrorKind::file, "it is damaged or cut short");
        if (bytes.empty()) return all;
        inflateReset(&stream);
    }
}

void write_gzip(FunctionRef<void(Sink)> produce, Sink write) {
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, deflateEnd);
    produce([&](std::string_view bytes) {
        stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream.avail_in = bytes.size();
        drain(stream, [&] { return deflate(&stream, Z_NO_FLUSH); }, write);
    });
    drain(stream, [&] { return deflate(&stream, Z_FINISH); }, write);
}

}  // namespace fw::formats
