#include "devices/metal/api.h"
#include <utility>
#include "support/fail.h"

namespace fw::devices::metal {

SharedLibrary open_framework(const std::string& path) {
    const auto library = SharedLibrary::open_first({&path, 1});
    if (!library) fail(ErrorKind::device, "it needs macOS 13 or later; {} was not found", path);
    return *library;
}

Api::Api(Frameworks paths)
    : frameworks(std::move(paths)), runtime(open_framework(frameworks.objc)) {
    const SharedLibrary library = open_framework(frameworks.metal);
    FW_BIND_DECLARED(MTLCopyAllDevices)
    FW_BIND_DECLARED(MTLCreateSystemDefaultDevice)
}

std::string Api::text_of(Id string) const {
    const char* characters = string != nullptr ? characters_of(string) : nullptr;
    return characters != nullptr ? characters : "";
}

std::string Api::message_of(Id error) const {
    return error != nullptr ? text_of(description_of(error)) : "it gave no reason";
}

Id Api::string(const std::string& text) const {
    Id made = string_with(runtime.class_named("NSString"), text.c_str());
    if (made == nullptr) fail(ErrorKind::kernel, "Metal needs a kernel's source and name in UTF-8");
    return made;
}

}  // namespace fw::devices::metal
