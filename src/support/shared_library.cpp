#include "support/shared_library.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "support/fail.h"
#include "support/process.h"

namespace fw {

std::optional<SharedLibrary> SharedLibrary::open_first(std::span<const std::string> candidates) {
    for (const std::string& name : candidates) {
        if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
            watch_for_exit();
            return SharedLibrary(handle, name);
        }
    }
    return std::nullopt;
}

std::optional<SharedLibrary> SharedLibrary::open_named_by(const char* variable) {
    const auto chosen = environment(variable);
    if (!chosen) return std::nullopt;
    if (auto library = open_first({&*chosen, 1})) return library;
    fail(ErrorKind::device, "{} names {}, which does not load", variable, *chosen);
}

void* SharedLibrary::find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (address == nullptr) fail(ErrorKind::device, "{} has no function {}", name_, symbol);
    return address;
}

std::string SharedLibrary::path(const char* symbol) const {
    Dl_info origin{};
    return dladdr(find(symbol), &origin) != 0 ? origin.dli_fname : name_;
}

std::string SharedLibrary::fingerprint(const char* symbol) const {
    struct stat file{};
    stat(path(symbol).c_str(), &file);
    return fmt::format("{} {} {}", path(symbol), file.st_size, file.st_mtime);
}

}  // namespace fw
