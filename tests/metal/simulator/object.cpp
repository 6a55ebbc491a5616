#include "metal/simulator/object.h"
#include <set>
#include <unordered_map>

namespace fw::test::metal {
namespace {

struct World {
    std::recursive_mutex lock;
    std::map<std::string, Class> classes;
    std::map<std::string, Object*> class_objects;
    std::set<std::string> selectors;
    std::unordered_map<const Object*, int> references;
    std::vector<void*> graves;
    Circumstances circumstances;
    Counts counts;
};

World& world() {
    static auto* const only = new World;
    return *only;
}

struct AutoreleasePool {
    AutoreleasePool* outer;
    std::vector<Object*> objects;
};
thread_local AutoreleasePool* innermost_pool = nullptr;

struct Failure : Object {
    explicit Failure(std::string why) : Object("NSError"), text(std::move(why)) {}
    std::string text;
};

const Method* find_method(const Class& type, const std::string& selector) {
    const auto found = type.methods.find(selector);
    if (found == type.methods.end())
        return type.name == "NSObject" ? nullptr : find_method(Class::named("NSObject"), selector);
    const bool* is_present = found->second.is_present;
    return is_present == nullptr || *is_present ? &found->second : nullptr;
}

[[gnu::constructor]] void define_foundation() {
    Class::named("NSObject").on("respondsToSelector:", [](Object& self, Selector selector) {
        return find_method(self.isa, *selector) != nullptr;
    });
    Class::named("+NSString").on("stringWithUTF8String:", [](Object& /*self*/, const char* text) {
        return make_string(text);
    });
    Class::named("NSString").on("UTF8String", [](String& self) { return self.text.c_str(); });
    Class::named("NSError").on("localizedDescription",
                               [](Failure& self) { return make_string(self.text); });
    Class::named("NSArray")
        .on("count", [](List& self) -> UInt { return self.items.size(); })
        .on("objectAtIndex:", [](List& self, UInt i) { return self.items.at(i); });
}

}  // namespace

std::recursive_mutex& big_lock() {
    return world().lock;
}
Circumstances& circumstances() {
    return world().circumstances;
}
Counts& counts() {
    return world().counts;
}

std::map<std::string, int> live_objects() {
    const std::scoped_lock lock(big_lock());
    std::map<std::string, int> live;
    for (const auto& [object, references] : world().references) {
        if (!object->isa.name.starts_with('+')) ++live[object->isa.name];
    }
    return live;
}

std::map<std::pair<std::string, std::string>, std::string> declared_methods() {
    std::map<std::pair<std::string, std::string>, std::string> encodings;
    for (const auto& [name, type] : world().classes) {
        for (const auto& [selector, method] : type.methods)
            encodings[{name, selector}] = method.encoding;
    }
    return encodings;
}

Class& Class::named(const std::string& name) {
    return world().classes.try_emplace(name, Class{name}).first->second;
}

Object::Object(const std::string& class_name) : isa(Class::named(class_name)) {
    world().references[this] = 1;
}

void require_live(const Object* object, std::string_view role) {
    require(object != nullptr, "{} is nil", role);
    require(world().references.contains(object), "{} was released too often, or is no object",
            role);
}

void retain(Object* object) {
    const std::scoped_lock lock(big_lock());
    require_live(object, "what is retained");
    ++world().references[object];
}

void release(Object* object) {
    const std::scoped_lock lock(big_lock());
    require_live(object, "what is released");
    if (--world().references[object] > 0) return;
    world().references.erase(object);
    world().graves.push_back(object);
    object->check_end();
    object->~Object();
}

Object* autorelease(Object* object) {
    require(innermost_pool != nullptr, "there is no autorelease pool");
    innermost_pool->objects.push_back(object);
    return object;
}

Object* make_string(std::string text) {
    return autorelease(new String(std::move(text)));
}
Object* make_error(std::string text) {
    return autorelease(new Failure(std::move(text)));
}

// NOLINTBEGIN(misc-use-internal-linkage)
#pragma GCC visibility push(default)
extern "C" {

Selector sel_registerName(const char* name) {
    const std::scoped_lock lock(big_lock());
    return &*world().selectors.insert(name).first;
}

Object* objc_getClass(const char* name) {
    const std::scoped_lock lock(big_lock());
    const std::string meta = fmt::format("+{}", name);
    if (!world().classes.contains(meta)) return nullptr;
    Object*& object = world().class_objects[meta];
    return object = object != nullptr ? object : new Object(meta);
}

const Class* object_getClass(Object* object) {
    const std::scoped_lock lock(big_lock());
    return &as<Object>(object, "the receiver").isa;
}

const Method* class_getInstanceMethod(const Class* type, Selector selector) {
    const std::scoped_lock lock(big_lock());
    return find_method(*type, *selector);
}

const char* method_getTypeEncoding(const Method* method) {
    return method->encoding.c_str();
}

Object* objc_retain(Object* object) {
    retain(object);
    return object;
}

void objc_release(Object* object) {
    release(object);
}

void* objc_autoreleasePoolPush() {
    return innermost_pool = new AutoreleasePool{innermost_pool, {}};
}

void objc_autoreleasePoolPop(void* pool) {
    require(pool == innermost_pool, "pools are popped out of order");
    const std::unique_ptr<AutoreleasePool> popped(
        std::exchange(innermost_pool, innermost_pool->outer));
    for (Object* object : popped->objects) release(object);
}

[[gnu::used, gnu::visibility("hidden")]] auto metal_simulator_lookup(Object* receiver,
                                                                     Selector selector)
    -> void (*)() {
    const Class* type = object_getClass(receiver);
    const Method* method = class_getInstanceMethod(type, selector);
    require(method != nullptr, "{} does not recognise the selector {}", type->name, *selector);
    require(innermost_pool != nullptr, "{} is sent with no autorelease pool", *selector);
    return method->code;
}
}
#pragma GCC visibility pop
// NOLINTEND(misc-use-internal-linkage)

// It finds the method, and jumps there with the arguments as they came.
asm(R"(
    .pushsection .text
    .globl objc_msgSend
    .type objc_msgSend, @function
objc_msgSend:
    .cfi_startproc
    .irp saved, rdi, rsi, rdx, rcx, r8, r9
    push %\saved
    .endr
    sub $24, %rsp
    .cfi_adjust_cfa_offset 72
    movsd %xmm0, (%rsp)
    movsd %xmm1, 8(%rsp)
    call metal_simulator_lookup
    movsd (%rsp), %xmm0
    movsd 8(%rsp), %xmm1
    add $24, %rsp
    .irp saved, r9, r8, rcx, rdx, rsi, rdi
    pop %\saved
    .endr
    jmp *%rax
    .cfi_endproc
    .popsection
)");

}  // namespace fw::test::metal
