#include "devices/metal/objc.h"
#include <algorithm>
#include "support/fail.h"
#include "support/process.h"

namespace fw::devices::metal {

Runtime::Runtime(const SharedLibrary& library)
    : is_validating(environment("FLOPWISE_METAL_VALIDATE").has_value()),
      generation_(fork_generation()){FW_OBJC_FUNCTIONS(FW_BIND_FUNCTION)}

      Owned Runtime::adopt(Id object) const {
    if (object == nullptr) return nullptr;
    return {object, [this](Id doomed) {
                if (generation_ != fork_generation() || process_is_exiting()) return;
                const Pool pool(*this);
                objc_release(doomed);
            }};
}

Id Runtime::class_named(const char* name) const {
    Id found = objc_getClass(name);
    if (found == nullptr) fail(ErrorKind::device, "this system has no class {}", name);
    return found;
}

void Runtime::validate(Id receiver, const char* selector, std::string_view types) const {
    if (receiver == nullptr) fail(ErrorKind::device, "the message {} has no receiver", selector);
    // A proxy, as in Metal's debug layers, forwards messages that it has no method for.
    const void* method =
        class_getInstanceMethod(object_getClass(receiver), sel_registerName(selector));
    if (method == nullptr) return;
    const char* actual = method_getTypeEncoding(method);
    const auto signless = [](char letter) { return letter == 'q' ? 'Q' : letter; };
    if (!std::ranges::equal(simplified_encoding(actual), types, {}, signless, signless))
        fail(ErrorKind::device, "flopwise sends {} as {}, but its method is {}", selector, types,
             actual);
}

std::string simplified_encoding(std::string_view encoding) {
    constexpr std::string_view offsets_and_qualifiers = "0123456789rnNoORV";
    std::string letters;
    int depth = 0;
    bool is_pointed_to = false;
    for (const char letter : encoding) {
        const bool is_inside = depth > 0;
        depth += (letter == '{' ? 1 : 0) - (letter == '}' ? 1 : 0);
        if (is_inside || offsets_and_qualifiers.find(letter) != std::string_view::npos) continue;
        if (std::exchange(is_pointed_to, letter == '^')) continue;
        // BOOL is a char on Intel.
        letters += letter == '*' ? '^' : (letter == 'c' ? 'B' : letter);
    }
    return letters;
}

}  // namespace fw::devices::metal
