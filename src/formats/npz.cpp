#include "formats/npz.h"

#include <zlib.h>

#include <cstring>
#include <utility>

#include "devices/host/host_device.h"
#include "formats/mapped_array.h"
#include "formats/npy.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::formats {
namespace {

constexpr std::string_view member_mark = "PK\3\4";
constexpr std::string_view entry_mark = "PK\1\2";
constexpr std::string_view end_mark = "PK\5\6";
constexpr std::string_view end64_mark = "PK\6\6";
constexpr std::string_view locator_mark = "PK\6\7";
constexpr std::string_view descriptor_mark = "PK\7\x08";
/// In a field of 4 bytes, it says that the ZIP64 record has the value.
constexpr std::uint64_t see_zip64 = 0xffffffff;
/// Deflate can do no better.
constexpr std::uint64_t greatest_ratio = 1032;
/// zlib counts in 32 bits.
constexpr std::size_t largest_step = 1 << 30;

[[noreturn]] void archive_is_damaged() {
    fail(ErrorKind::file, "it is damaged or cut short");
}

class ZipReader {
public:
    ZipReader(std::string_view bytes, std::uint64_t at) : rest_(bytes) { take(at); }

    std::string_view take(std::uint64_t count) {
        if (count > rest_.size()) archive_is_damaged();
        return std::exchange(rest_, rest_.substr(count)).substr(0, count);
    }
    std::uint64_t number(std::size_t bytes) {
        std::uint64_t value = 0;
        std::memcpy(&value, take(bytes).data(), bytes);
        return value;
    }
    /// And then passes over fields that do not matter.
    void expect(std::string_view mark, std::size_t unused_bytes) {
        if (!take(mark.size() + unused_bytes).starts_with(mark)) archive_is_damaged();
    }
    std::size_t left() const { return rest_.size(); }

private:
    std::string_view rest_;
};

std::uint64_t crc_of(std::string_view bytes, std::uint64_t before = 0) {
    return bytes.empty()
               ? before
               : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

runtime::Array inflated(std::string_view stored, std::uint64_t size) {
    if (size / greatest_ratio > stored.size())
        fail(ErrorKind::file, "it promises {} bytes, which {} cannot hold", size, stored.size());
    const auto count = static_cast<std::int64_t>(size);
    runtime::Array bytes = allocate_anywhere(DType::uint8, runtime::Axes({&count, 1}));
    z_stream stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
    stream.next_in = reinterpret_cast<const Bytef*>(stored.data());
    stream.next_out = reinterpret_cast<Bytef*>(devices::host_pointer(bytes.origin));
    int status = Z_OK;
    while (status == Z_OK) {
        stream.avail_in = std::min<std::size_t>(stored.size() - stream.total_in, largest_step);
        stream.avail_out = std::min<std::size_t>(size - stream.total_out, largest_step);
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END || stream.total_out != size) archive_is_damaged();
    return bytes;
}

/// Little-endian numbers, each with its count of bytes.
std::string fields(std::initializer_list<std::pair<std::uint64_t, std::size_t>> numbers) {
    std::string bytes;
    for (const auto& [value, size] : numbers)
        bytes.append(reinterpret_cast<const char*>(&value), size);
    return bytes;
}

/// It never seeks, so each member's sizes follow it, and all are in ZIP64's form.
class ZipWriter {
public:
    ZipWriter(const std::filesystem::path& path, bool compresses)
        : file_(path), compresses_(compresses) {
        if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
    }
    ~ZipWriter() { deflateEnd(&stream_); }
    ZipWriter(const ZipWriter&) = delete;
    ZipWriter& operator=(const ZipWriter&) = delete;

    void add(const std::string& name, const runtime::Array& array) {
        constexpr std::uint64_t has_descriptor = 8;
        constexpr std::uint64_t first_of_1980 = 0x00210000;
        const std::string common = fields({{version, 2},
                                           {has_descriptor, 2},
                                           {compresses_ ? Z_DEFLATED : 0, 2},
                                           {first_of_1980, 4}});
        const std::string lengths = fields({{see_zip64, 4}, {see_zip64, 4}, {name.size(), 2}});
        const std::uint64_t header_at = written_;
        put(std::string(member_mark) + common + fields({{0, 4}}) + lengths + fields({{20, 2}}) +
            name + fields({{1, 2}, {16, 2}, {0, 8}, {0, 8}}));
        const std::uint64_t data_at = written_;
        std::uint64_t crc = 0;
        std::uint64_t size = 0;
        write_npy(array, [&](std::string_view bytes) {
            crc = crc_of(bytes, crc);
            size += bytes.size();
            for (std::size_t at = 0; at < bytes.size(); at += largest_step)
                put_data(bytes.substr(at, largest_step), Z_NO_FLUSH);
        });
        put_data({}, Z_FINISH);
        const std::uint64_t stored_size = written_ - data_at;
        put(std::string(descriptor_mark) + fields({{crc, 4}, {stored_size, 8}, {size, 8}}));
        directory_ += std::string(entry_mark) + fields({{version, 2}}) + common +
                      fields({{crc, 4}}) + lengths +
                      fields({{28, 2}, {0, 6}, {0, 4}, {see_zip64, 4}}) + name +
                      fields({{1, 2}, {24, 2}, {size, 8}, {stored_size, 8}, {header_at, 8}});
        ++count_;
    }

    void commit() {
        const std::uint64_t directory_at = written_;
        put(directory_);
        const std::uint64_t end_at = written_;
        put(std::string(end64_mark) + fields({{44, 8},
                                              {version, 2},
                                              {version, 2},
                                              {0, 8},
                                              {count_, 8},
                                              {count_, 8},
                                              {directory_.size(), 8},
                                              {directory_at, 8}}));
        put(std::string(locator_mark) + fields({{0, 4}, {end_at, 8}, {1, 4}}));
        put(std::string(end_mark) +
            fields({{0, 4}, {see_zip64, 4}, {see_zip64, 4}, {see_zip64, 4}, {0, 2}}));
        file_.commit();
    }

private:
    static constexpr std::uint64_t version = 45;

    void put(std::string_view bytes) {
        file_.write(bytes);
        written_ += bytes.size();
    }

    void put_data(std::string_view bytes, int flush) {
        if (!compresses_) return put(bytes);
        std::string buffer(1 << 16, '\0');
        stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream_.avail_in = bytes.size();
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
            stream_.avail_out = buffer.size();
            deflate(&stream_, flush);
            put(std::string_view(buffer).substr(0, buffer.size() - stream_.avail_out));
        } while (stream_.avail_out == 0);
        if (flush == Z_FINISH) deflateReset(&stream_);
    }

    AtomicFile file_;
    bool compresses_;
    z_stream stream_{};
    std::uint64_t written_ = 0;
    std::uint64_t count_ = 0;
    std::string directory_;
};

}  // namespace

NpzFile::NpzFile(const std::filesystem::path& path) : path_(path.string()), file_(map_bytes(path)) {
    try {
        read_directory();
    } catch (const Error& error) {
        fail(ErrorKind::file, "cannot read {}: {}", path_, error.what());
    }
}

void NpzFile::read_directory() {
    const std::string_view bytes = chars_of(file_);
    if (!bytes.starts_with("PK")) fail(ErrorKind::file, "it is not a .npz archive");
    const std::size_t end_at = bytes.rfind(end_mark);
    ZipReader end(bytes, end_at);
    end.expect(end_mark, 6);
    std::uint64_t count = end.number(2);
    end.take(4);
    std::uint64_t directory_at = end.number(4);
    if (constexpr std::size_t locator_bytes = 20;
        end_at >= locator_bytes && bytes.substr(end_at - locator_bytes).starts_with(locator_mark)) {
        ZipReader end64(bytes, ZipReader(bytes, end_at - 12).number(8));
        end64.expect(end64_mark, 28);
        count = end64.number(8);
        end64.take(8);
        directory_at = end64.number(8);
    }
    for (ZipReader entry(bytes, directory_at); count > 0; --count) {
        Member& member = members_.emplace_back();
        entry.expect(entry_mark, 4);
        member.flags = entry.number(2);
        member.method = entry.number(2);
        entry.take(4);
        for (std::uint64_t* field : {&member.crc, &member.stored_size, &member.size})
            *field = entry.number(4);
        const std::array lengths{entry.number(2), entry.number(2), entry.number(2)};
        entry.take(8);
        member.header_at = entry.number(4);
        member.name = entry.take(lengths[0]);
        if (member.name.ends_with(".npy")) member.name.resize(member.name.size() - 4);
        for (ZipReader extras(entry.take(lengths[1]), 0); extras.left() >= 4;) {
            const bool is_zip64 = extras.number(2) == 1;
            ZipReader extra(extras.take(extras.number(2)), 0);
            for (std::uint64_t* field : {&member.size, &member.stored_size, &member.header_at}) {
                if (is_zip64 && *field == see_zip64) *field = extra.number(8);
            }
        }
        entry.take(lengths[2]);
    }
}

std::vector<std::string> NpzFile::names() const {
    std::vector<std::string> all;
    for (const Member& member : members_) all.push_back(member.name);
    return all;
}

runtime::Array NpzFile::bytes_of(const Member& member) const {
    if ((member.flags & 1) != 0) fail(ErrorKind::file, "it is encrypted");
    if (member.method != 0 && member.method != Z_DEFLATED)
        fail(ErrorKind::file, "it is compressed by method {}, and only deflate is read",
             member.method);
    ZipReader header(chars_of(file_), member.header_at);
    header.expect(member_mark, 22);
    const std::array lengths{header.number(2), header.number(2)};
    header.take(lengths[0] + lengths[1]);
    const std::string_view stored = header.take(member.stored_size);
    runtime::Array bytes =
        member.method == Z_DEFLATED
            ? inflated(stored, member.size)
            : file_.slice(0, stored.data() - chars_of(file_).data(), std::ssize(stored), 1);
    if (crc_of(chars_of(bytes)) != member.crc)
        fail(ErrorKind::file, "it is damaged: its checksum is wrong");
    return bytes;
}

runtime::Array NpzFile::read(const std::string& name) const {
    // As in NumPy, the last of a name counts.
    const auto member = std::ranges::find(members_.rbegin(), members_.rend(), name, &Member::name);
    if (member == members_.rend())
        fail(ErrorKind::argument, "{} has no array '{}'; it has {}{}", path_, name, join(names()),
             did_you_mean(name, names()));
    try {
        return parse_npy(bytes_of(*member));
    } catch (const Error& error) {
        fail(ErrorKind::file, "cannot read '{}' in {}: {}", name, path_, error.what());
    }
}

void write_npz(const std::filesystem::path& path, const std::vector<Column>& arrays,
               bool compresses) {
    ZipWriter zip(path, compresses);
    for (const Column& array : arrays) zip.add(array.name + ".npy", array.values);
    zip.commit();
}

}  // namespace fw::formats
