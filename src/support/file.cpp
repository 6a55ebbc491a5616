#include "support/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "support/fail.h"
#include "support/process.h"

namespace fw {
namespace {

[[noreturn]] void cannot(std::string_view verb, const std::filesystem::path& path) {
    const int cause = errno;
    fail(ErrorKind::file, "cannot {} {}: {}", verb, path.string(),
         std::generic_category().message(cause));
}

class InputFile {
public:
    explicit InputFile(const std::filesystem::path& path)
        : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        if (descriptor_ < 0) cannot("read", path);
    }
    ~InputFile() {
        if (descriptor_ >= 0) close(descriptor_);
    }
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    int descriptor() const { return descriptor_; }
    int release() { return std::exchange(descriptor_, -1); }

    std::string read_all() const {
        std::string contents;
        std::array<char, 1 << 14> buffer{};
        while (const ssize_t count = read(descriptor_, buffer.data(), buffer.size())) {
            if (count > 0) contents.append(buffer.data(), count);
            if (count < 0 && errno != EINTR) cannot("read", path_);
        }
        return contents;
    }

    /// Empty if the file cannot be mapped.
    std::span<char> map() const {
        struct stat status{};
        if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return {};
        const auto size = static_cast<std::size_t>(status.st_size);
        void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
        if (address == MAP_FAILED) return {};
        return {static_cast<char*>(address), size};
    }

private:
    std::filesystem::path path_;
    int descriptor_;
};

std::array<std::int64_t, 3> stamp_of(int descriptor) {
    struct stat status{};
    fstat(descriptor, &status);
#if defined(__APPLE__)
    const timespec written = status.st_mtimespec;
#else
    const timespec written = status.st_mtim;
#endif
    return {status.st_size, written.tv_sec, written.tv_nsec};
}

std::filesystem::path temporary_name(const std::filesystem::path& folder) {
    return folder / fmt::format(".flopwise-{:08x}{:08x}.tmp", getpid(), std::random_device()());
}

std::string link_to(int descriptor) {
    return fmt::format("/proc/self/fd/{}", descriptor);
}

/// Sets `name` only if the file must have one.
int create_in(const std::filesystem::path& folder, std::filesystem::path& name) {
#if defined(O_TMPFILE)
    const int nameless =
        open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (nameless >= 0 && access(link_to(nameless).c_str(), F_OK) == 0) return nameless;
    if (nameless >= 0) close(nameless);
#endif
    name = temporary_name(folder);
    return open(name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/// The disk's space is taken first, since a write to a page that has none would be a signal.
std::span<char> map_to_write(int descriptor, std::size_t bytes, const std::filesystem::path& path) {
    const auto length = static_cast<off_t>(bytes);
#if defined(__APPLE__)
    fstore_t space{F_ALLOCATEALL, F_PEOFPOSMODE, 0, length, 0};
    const int cause = fcntl(descriptor, F_PREALLOCATE, &space) == -1 ? errno : 0;
#else
    const int cause = posix_fallocate(descriptor, 0, length);
#endif
    // Some file systems, such as network shares, cannot set space aside.
    errno = cause;
    if ((cause != 0 && cause != ENOTSUP) || ftruncate(descriptor, length) != 0)
        cannot("write", path);
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address == MAP_FAILED) cannot("map", path);
    return {static_cast<char*>(address), bytes};
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
    return InputFile(path).read_all();
}

Mapping::Mapping(const std::filesystem::path& path) {
    InputFile file(path);
    stamp_ = stamp_of(file.descriptor());
    bytes_ = file.map();
    if (bytes_.empty()) {
        unmappable_ = file.read_all();
        bytes_ = unmappable_;
    } else {
        descriptor_ = file.release();
    }
}

std::shared_ptr<const Mapping> Mapping::holding(std::string contents) {
    const std::shared_ptr<Mapping> held(new Mapping());
    held->unmappable_ = std::move(contents);
    held->bytes_ = held->unmappable_;
    return held;
}

Mapping::Mapping(int descriptor, std::size_t bytes, const std::filesystem::path& path)
    : bytes_(map_to_write(descriptor, bytes, path)) {}

Mapping::Mapping(std::size_t scratch_bytes) {
    // /tmp is often in memory itself.
    const std::filesystem::path folder = environment("TMPDIR").value_or("/var/tmp");
    std::filesystem::path name;
    const int descriptor = create_in(folder, name);
    if (descriptor < 0) cannot("write a scratch file in", folder);
    const std::unique_ptr<const int, void (*)(const int*)> closer(
        &descriptor, [](const int* open) { close(*open); });
    if (!name.empty()) unlink(name.c_str());
    bytes_ = map_to_write(descriptor, scratch_bytes, folder / "(a scratch file)");
}

void Mapping::forget(std::size_t begin, std::size_t end) const {
    begin -= begin % sysconf(_SC_PAGESIZE);
    end = std::min(end, bytes_.size());
    if (bytes_.data() != unmappable_.data() && begin < end)
        madvise(&bytes_[begin], end - begin, MADV_DONTNEED);
}

bool Mapping::has_changed() const {
    return descriptor_ >= 0 && stamp_of(descriptor_) != stamp_;
}

Mapping::~Mapping() {
    if (descriptor_ >= 0) close(descriptor_);
    if (bytes_.data() != unmappable_.data()) munmap(bytes_.data(), bytes_.size());
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    is_direct_ = exists && !S_ISREG(old.st_mode);
    if (is_direct_) {
        descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
        // Replace what a symbolic link points to, not the link.
        std::error_code unresolved;
        if (auto target = canonical(path_, unresolved); !unresolved) path_ = std::move(target);
        descriptor_ = create_in(path_.parent_path(), temporary_);
        if (descriptor_ >= 0 && exists) fchmod(descriptor_, old.st_mode & 0777);
    }
    if (descriptor_ < 0) cannot("write", path_);
}

AtomicFile::~AtomicFile() {
    if (descriptor_ >= 0) close(descriptor_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
    constexpr std::size_t largest_write = 1 << 30;
    while (!bytes.empty()) {
        const ssize_t count =
            ::write(descriptor_, bytes.data(), std::min(bytes.size(), largest_write));
        if (count > 0) bytes.remove_prefix(count);
        if (count < 0 && errno != EINTR) cannot("write", path_);
    }
}

std::int64_t AtomicFile::seek(std::int64_t offset, int whence) {
    const off_t place = lseek(descriptor_, offset, whence);
    if (place < 0) cannot("write", path_);
    return place;
}

std::shared_ptr<Mapping> AtomicFile::map(std::size_t bytes) {
    return is_direct_ ? nullptr : std::shared_ptr<Mapping>(new Mapping(descriptor_, bytes, path_));
}

void AtomicFile::commit() {
    if (!is_direct_ && temporary_.empty()) {
        // A link cannot replace a file, as a rename can.
        temporary_ = temporary_name(path_.parent_path());
        if (linkat(AT_FDCWD, link_to(descriptor_).c_str(), AT_FDCWD, temporary_.c_str(),
                   AT_SYMLINK_FOLLOW) != 0)
            cannot("write", path_);
    }
    if (close(std::exchange(descriptor_, -1)) != 0) cannot("write", path_);
    if (!temporary_.empty() && rename(temporary_.c_str(), path_.c_str()) != 0) {
        cannot("write", path_);
    }
    temporary_.clear();
}

}  // namespace fw
