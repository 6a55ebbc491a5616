// What lies behind the C API's handles, and the guard that keeps exceptions from crossing it.
#pragma once

#include <flopwise.h>

#include <flopwise/flopwise.hpp>
#include <source_location>

#include "support/fail.h"
#include "support/function_ref.h"

// NOLINTBEGIN(readability-identifier-naming): C's names
struct fw_array {
    fw::Array array;
};

struct fw_event {
    fw::Event event;
};
// NOLINTEND(readability-identifier-naming)

namespace fw::c {

struct Cancelled {};

/// Runs the action, and turns what it throws into a status and the thread's last error.
fw_status guarded(FunctionRef<void()> action) noexcept;

/// Throws if it is null.
template <class T>
T& given(T* pointer, const char* name) {
    if (pointer == nullptr) fail(ErrorKind::argument, "'{}' is null", name);
    return *pointer;
}

inline std::string text_in(const char* text, const char* name) {
    return &given(text, name);
}

template <class T>
std::span<const T> list_in(const T* first, std::size_t count, const char* name) {
    return {count == 0 ? first : &given(first, name), count};
}

/// Throws unless it is one of the enumeration's values, which run from 0 to `last`.
template <class Enum>
Enum within(int value, Enum last, const char* name) {
    if (value < 0 || value > static_cast<int>(last))
        fail(ErrorKind::argument, "the {} is not one of those in flopwise.h", name);
    return static_cast<Enum>(value);
}

/// Waits, unless there is a place for the event.
void hand_over(const Event& event, fw_event** place);

}  // namespace fw::c
