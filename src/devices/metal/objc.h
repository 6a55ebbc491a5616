// Objective-C's messages, from plain C++.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include "support/shared_library.h"

namespace fw::devices::metal {

struct Object;
using Id = Object*;
struct SelectorName;
using Selector = SelectorName*;
struct BlockLiteral;
using Block = BlockLiteral*;
using UInt = std::uint64_t;
using Int = std::int64_t;

/// MTLSize.
struct Size {
    UInt x;
    UInt y = 1;
    UInt z = 1;
};

/// A reference that we must release. As a message's result, it marks one that comes retained.
using Owned = std::shared_ptr<Object>;

// clang-format off
#define FW_OBJC_FUNCTIONS(X)                                  \
    X(objc_msgSend, void())                                   \
    X(objc_getClass, Id(const char*))                         \
    X(sel_registerName, Selector(const char*))                \
    X(objc_retain, Id(Id))                                    \
    X(objc_release, void(Id))                                 \
    X(objc_autoreleasePoolPush, void*())                      \
    X(objc_autoreleasePoolPop, void(void*))                   \
    X(object_getClass, Id(Id))                                \
    X(class_getInstanceMethod, const void*(Id, Selector))     \
    X(method_getTypeEncoding, const char*(const void*))
// clang-format on

class Runtime {
public:
    explicit Runtime(const SharedLibrary& library);

    FW_OBJC_FUNCTIONS(FW_DECLARE_FUNCTION)
    /// Whether each message's types are compared with those of the method that it reaches.
    const bool is_validating;

    /// Takes over a reference that came retained.
    Owned adopt(Id object) const;
    Owned retain(Id object) const { return adopt(objc_retain(object)); }
    /// Throws a device error if there is none.
    Id class_named(const char* name) const;
    /// Throws a device error unless the receiver's method has these types.
    void validate(Id receiver, const char* selector, std::string_view types) const;

private:
    const unsigned generation_;
};

/// Keeps autoreleased results alive for a scope. No message may be sent outside one.
class Pool {
public:
    explicit Pool(const Runtime& runtime)
        : runtime_(runtime), mark_(runtime.objc_autoreleasePoolPush()) {}
    ~Pool() { runtime_.objc_autoreleasePoolPop(mark_); }
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;

private:
    const Runtime& runtime_;
    void* mark_;
};

/// The type's letter in Objective-C's encoding, with `^` for any plain pointer, `{` for a Size and
/// `?` for a block.
template <class T>
constexpr char encoding_of() {
    if constexpr (std::is_void_v<T>)
        return 'v';
    else if constexpr (std::is_same_v<T, Id> || std::is_same_v<T, Owned>)
        return '@';
    else if constexpr (std::is_same_v<T, Selector>)
        return ':';
    else if constexpr (std::is_same_v<T, Block>)
        return '?';
    else if constexpr (std::is_pointer_v<T>)
        return '^';
    else if constexpr (std::is_same_v<T, bool>)
        return 'B';
    else if constexpr (std::is_same_v<T, std::uint32_t>)
        return 'I';
    else if constexpr (std::is_same_v<T, UInt>)
        return 'Q';
    else if constexpr (std::is_same_v<T, Int>)
        return 'q';
    else if constexpr (std::is_same_v<T, double>)
        return 'd';
    else {
        static_assert(std::is_same_v<T, Size>);
        return '{';
    }
}

/// The same letters, from an encoding such as "v64@0:8{?=QQQ}16{?=QQQ}40".
std::string simplified_encoding(std::string_view encoding);

template <class Signature>
class Message;

/// objc_msgSend is cast to the method's exact type. Nothing is deduced from a call, and nothing is
/// variadic: on Apple's arm64 such arguments would go on the stack.
template <class Result, class... Args>
class Message<Result(Args...)> {
public:
    static constexpr bool is_retained = std::is_same_v<Result, Owned>;
    /// Of the result, the receiver, the selector and the arguments.
    static std::string types() { return {encoding_of<Result>(), '@', ':', encoding_of<Args>()...}; }

    Message(const Runtime& runtime, const char* name)
        : selector(runtime.sel_registerName(name)), runtime_(runtime), name_(name) {}

    Result operator()(Id receiver, Args... args) const {
        if (runtime_.is_validating) runtime_.validate(receiver, name_, types());
        using Method = std::conditional_t<is_retained, Id, Result>(Id, Selector, Args...);
        auto* const send = reinterpret_cast<Method*>(runtime_.objc_msgSend);
        if constexpr (is_retained) {
            return runtime_.adopt(send(receiver, selector, args...));
        } else {
            return send(receiver, selector, args...);
        }
    }

    const Selector selector;  // NOLINT(misc-misplaced-const)

private:
    const Runtime& runtime_;
    const char* name_;
};

}  // namespace fw::devices::metal
