// The simulator's Objective-C objects.
#pragma once

#include <fmt/format.h>
#include <array>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>
#include "metal/simulator/simulator.h"

namespace fw::test::metal {

using UInt = std::uint64_t;
using Int = std::int64_t;
using Selector = const std::string*;
using Size = std::array<UInt, 3>;
struct Block;

template <class... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) throw Violation(fmt::format(format, std::forward<Args>(args)...));
}

struct Class;

/// It starts with one reference. Its memory is never used again, so a stale pointer is always
/// known.
struct Object {
    explicit Object(const std::string& class_name);
    virtual ~Object() = default;
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;

    /// Called as the last reference goes.
    virtual void check_end() {}

    const Class& isa;
};

void retain(Object* object);
void release(Object* object);
Object* autorelease(Object* object);
void require_live(const Object* object, std::string_view role);

template <class T>
T& as(Object* object, std::string_view role) {
    require_live(object, role);
    T* typed = dynamic_cast<T*>(object);
    require(typed != nullptr, "{} is of the wrong class", role);
    return *typed;
}

/// Retains it for as long as the pointer lasts.
template <class T>
std::shared_ptr<T> held(Object* object, std::string_view role) {
    T* typed = &as<T>(object, role);
    retain(typed);
    return {typed, release};
}

std::recursive_mutex& big_lock();

/// As Clang writes it for arm64.
template <class T>
constexpr const char* encoded = nullptr;
// clang-format off
template <> inline constexpr const char* encoded<void> = "v";
template <> inline constexpr const char* encoded<Object*> = "@";
template <> inline constexpr const char* encoded<Object**> = "^@";
template <> inline constexpr const char* encoded<Block*> = "@?";
template <> inline constexpr const char* encoded<Selector> = ":";
template <> inline constexpr const char* encoded<const char*> = "r*";
template <> inline constexpr const char* encoded<void*> = "^v";
template <> inline constexpr const char* encoded<const void*> = "r^v";
template <> inline constexpr const char* encoded<bool> = "B";
template <> inline constexpr const char* encoded<UInt> = "Q";
template <> inline constexpr const char* encoded<Int> = "q";
template <> inline constexpr const char* encoded<std::uint32_t> = "I";
template <> inline constexpr const char* encoded<double> = "d";
template <> inline constexpr const char* encoded<Size> = "{?=QQQ}";
// clang-format on

/// The result and the bytes of all the arguments, and then each argument and its offset.
template <class Result, class... Args>
std::string encoding_of() {
    static_assert(((encoded<Result> != nullptr) && ... && (encoded<Args> != nullptr)));
    std::string arguments;
    std::size_t offset = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some arguments are pointers
    for (const auto& [letters, size] : {std::pair(encoded<Args>, sizeof(Args))...}) {
        arguments += fmt::format("{}{}", letters, offset);
        offset += std::max(size, sizeof(int));
    }
    return fmt::format("{}{}{}", encoded<Result>, offset, arguments);
}

struct Method {
    void (*code)();
    std::string encoding;
    /// A newer system's method is there only while this holds.
    const bool* is_present = nullptr;
};

template <class Lambda, class Result, class Self, class... Args>
Method method_of(Result (Lambda::* /*call*/)(Self&, Args...) const) {
    const auto code = +[](Object* self, Selector /*selector*/, Args... args) -> Result {
        const std::scoped_lock lock(big_lock());
        return Lambda()(as<Self>(self, "the receiver"), args...);
    };
    return {reinterpret_cast<void (*)()>(code), encoding_of<Result, Object*, Selector, Args...>()};
}

/// Its methods are lambdas that take the receiver first. One named "+X" has X's class methods.
struct Class {
    static Class& named(const std::string& name);

    template <class Lambda>
    Class& on(const std::string& selector, Lambda /*body*/, const bool* is_present = nullptr) {
        (methods[selector] = method_of<Lambda>(&Lambda::operator())).is_present = is_present;
        return *this;
    }

    std::string name;
    std::map<std::string, Method> methods = {};
};

struct String : Object {
    explicit String(std::string characters) : Object("NSString"), text(std::move(characters)) {}
    std::string text;
};

/// It takes over the references to its items.
struct List : Object {
    explicit List(std::vector<Object*> owned) : Object("NSArray"), items(std::move(owned)) {}
    ~List() override {  // NOLINT(bugprone-exception-escape): a wrong count ends the test
        for (Object* item : items) release(item);
    }
    std::vector<Object*> items;
};

/// Both are autoreleased.
Object* make_string(std::string text);
Object* make_error(std::string text);

}  // namespace fw::test::metal
