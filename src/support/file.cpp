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
    ~InputFile() { close(descriptor_); }
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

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
        void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor_, 0);
        if (address == MAP_FAILED) return {};
        return {static_cast<char*>(address), size};
    }

private:
    std::filesystem::path path_;
    int descriptor_;
};

}  // namespace

std::string read_file(const std::filesystem::path& path) {
    return InputFile(path).read_all();
}

MappedFile::MappedFile(const std::filesystem::path& path) {
    const InputFile file(path);
    bytes_ = file.map();
    if (bytes_.empty()) {
        unmappable_ = file.read_all();
        bytes_ = unmappable_;
    }
}

MappedFile::~MappedFile() {
    if (bytes_.data() != unmappable_.data()) munmap(bytes_.data(), bytes_.size());
}

AtomicFile::AtomicFile(std::filesystem::path path) : path_(std::move(path)) {
    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    } else {
        // Replace what a symbolic link points to, not the link.
        std::error_code unresolved;
        if (auto target = canonical(path_, unresolved); !unresolved) path_ = std::move(target);
        temporary_ = path_.parent_path() /
                     fmt::format(".flopwise-{:08x}{:08x}.tmp", getpid(), std::random_device()());
        descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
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

void AtomicFile::commit() {
    if (close(std::exchange(descriptor_, -1)) != 0) cannot("write", path_);
    if (!temporary_.empty() && rename(temporary_.c_str(), path_.c_str()) != 0) {
        cannot("write", path_);
    }
    temporary_.clear();
}

}  // namespace fw
