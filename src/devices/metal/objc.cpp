#include "devices/metal/objc.h"
#include <algorithm>
#include "support/fail.h"
#include "support/process.h"

namespace fw::devices::metal {
namespace {

void skip_any_of(std::string_view& text, std::string_view letters) {
    text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

/// To the end of the bracket that the text starts with.
void skip_bracket(std::string_view& text) {
    int depth = 0;
    do {
        depth += std::ranges::count(std::string_view("{[(<"), text[0]) -
                 std::ranges::count(std::string_view("}])>"), text[0]);
        text.remove_prefix(1);
    } while (depth > 0 && !text.empty());
}

/// Takes one type from the start of an encoding, and gives its letter.
char take_type(std::string_view& text) {
    constexpr std::string_view qualifiers = "rnNoORVA";
    skip_any_of(text, qualifiers);
    if (text.empty()) return '\0';
    const char letter = text[0];
    if (text.starts_with("@?")) {
        text.remove_prefix(2);
        if (text.starts_with('<')) skip_bracket(text);
        return '?';
    }
    if (text.starts_with("@\"")) {
        text.remove_prefix(std::min(text.find('"', 2), text.size() - 1) + 1);
    } else if (letter == '{' || letter == '[' || letter == '(') {
        skip_bracket(text);
    } else {
        text.remove_prefix(1);
        if (letter == '^') take_type(text);
    }
    // BOOL is a char on Intel.
    return letter == '*' ? '^' : (letter == 'c' ? 'B' : letter);
}

}  // namespace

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
    std::string letters;
    while (!encoding.empty()) {
        letters += take_type(encoding);
        skip_any_of(encoding, "0123456789");
    }
    return letters;
}

}  // namespace fw::devices::metal
