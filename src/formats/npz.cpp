#include "formats/npz.h"

#include <zip.h>

#include <list>

#include "devices/host/host_device.h"
#include "formats/gzip.h"
#include "formats/mapped_array.h"
#include "formats/npy.h"
#include "support/text.h"

namespace fw::formats {
namespace {

/// The archive owns the source from then on.
std::unique_ptr<zip_t, void (*)(zip_t*)> open_zip(zip_source_t* source, int flags) {
    if (source == nullptr) throw std::bad_alloc();
    zip_error_t error;
    zip_error_init(&error);
    if (zip_t* archive = zip_open_from_source(source, flags, &error)) return {archive, zip_discard};
    zip_source_free(source);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    fail(ErrorKind::file, "it is damaged or cut short: {}", cause);
}

/// Has libzip write a new archive into an AtomicFile, since its own file would outlast a kill.
struct ZipTarget {
    AtomicFile file;
    std::exception_ptr failure = nullptr;

    static zip_int64_t serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
        ZipTarget& target = *static_cast<ZipTarget*>(self);
        try {
            switch (command) {
                case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
                case ZIP_SOURCE_TELL_WRITE: return target.file.seek(0, SEEK_CUR);
                case ZIP_SOURCE_SEEK_WRITE: {
                    const auto& place = *static_cast<zip_source_args_seek_t*>(data);
                    target.file.seek(place.offset, place.whence);
                    return 0;
                }
                case ZIP_SOURCE_WRITE:
                    target.file.write({static_cast<const char*>(data), size});
                    return static_cast<zip_int64_t>(size);
                case ZIP_SOURCE_ERROR: std::memset(data, 0, size); return 2 * sizeof(int);
                default: return 0;
            }
        } catch (...) {
            target.failure = std::current_exception();
            return -1;
        }
    }
};

zip_buffer_fragment_t fragment_of(std::string_view bytes) {
    return {reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
}

}  // namespace

NpzFile::NpzFile(std::string name, Input file) : name_(std::move(name)), file_(std::move(file)) {
    reading(name_, [&] {
        const std::string_view bytes = chars_of(file_);
        if (!bytes.starts_with("PK")) fail(ErrorKind::file, "it is not a .npz archive");
        archive_ =
            open_zip(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), ZIP_RDONLY);
    });
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
        const char* stored = zip_get_name(archive_.get(), i, ZIP_FL_ENC_RAW);
        std::string& member = names_.emplace_back(stored != nullptr ? stored : "");
        if (member.ends_with(".npy")) member.resize(member.size() - 4);
    }
}

runtime::Array NpzFile::unpack(std::size_t member) const {
    zip_stat_t facts;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
        zip_fopen_index(archive_.get(), member, 0), zip_fclose);
    if (!file || zip_stat_index(archive_.get(), member, 0, &facts) != 0)
        fail(ErrorKind::file, "{}", zip_strerror(archive_.get()));
    if (facts.size / greatest_deflate_ratio > file_->bytes().size())
        fail(ErrorKind::file, "it promises {} bytes, which the file cannot hold", facts.size);
    const auto size = static_cast<std::int64_t>(facts.size);
    // The CRC is checked only by a read that asks for more than there is.
    const std::int64_t room = size + 1;
    const runtime::Array bytes = allocate_anywhere(DType::uint8, Axes({&room, 1}));
    std::int64_t filled = 0;
    for (zip_int64_t count = 1; count > 0; filled += count) {
        count = zip_fread(file.get(), devices::host_pointer(bytes.origin + filled),
                          std::min<std::int64_t>(room - filled, 1 << 30));
        if (count < 0) fail(ErrorKind::file, "it is damaged: {}", zip_file_strerror(file.get()));
    }
    if (filled != size) fail(ErrorKind::file, "it is damaged or cut short");
    return bytes.slice(0, 0, size, 1);
}

runtime::Array NpzFile::read(const std::string& name) const {
    // As in NumPy, the last of a name counts.
    const auto member = std::ranges::find(names_.rbegin(), names_.rend(), name);
    if (member == names_.rend())
        fail(ErrorKind::argument, "{} has no array '{}'; it has {}{}", name_, name, join(names_),
             did_you_mean(name, names_));
    return reading(fmt::format("'{}' in {}", name, name_),
                   [&] { return parse_npy(unpack(names_.rend() - member - 1)); });
}

void write_npz(const std::filesystem::path& path, const std::vector<Column>& arrays,
               bool compresses) {
    constexpr int numpy_level = 6;
    constexpr int first_of_1980 = 0x21;
    ZipTarget target{AtomicFile(path)};
    // libzip reads them only as it closes the archive.
    std::list<NpyBytes> members;
    auto archive = open_zip(zip_source_function_create(ZipTarget::serve, &target, nullptr),
                            ZIP_CREATE | ZIP_TRUNCATE);
    const auto require = [&](bool has_worked) {
        if (target.failure) std::rethrow_exception(target.failure);
        if (!has_worked)
            fail(ErrorKind::file, "cannot write {}: {}", path.string(),
                 zip_strerror(archive.get()));
    };
    for (const Column& array : arrays) {
        const NpyBytes& npy = members.emplace_back(npy_bytes(array.values));
        const std::array parts{fragment_of(npy.preamble), fragment_of(chars_of(npy.elements))};
        const zip_int64_t member =
            zip_file_add(archive.get(), (array.name + ".npy").c_str(),
                         zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0),
                         ZIP_FL_ENC_UTF_8);
        // With a fixed date, the same arrays make the same file.
        require(member >= 0 &&
                zip_file_set_dostime(archive.get(), member, 0, first_of_1980, 0) == 0 &&
                zip_set_file_compression(archive.get(), member,
                                         compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                         compresses ? numpy_level : 0) == 0);
    }
    const bool is_closed = zip_close(archive.get()) == 0;
    if (is_closed) std::ignore = archive.release();
    require(is_closed);
    target.file.commit();
}

}  // namespace fw::formats
