// Reading the structs of a program that was compiled with another release's flopwise.h.
#pragma once

#include <flopwise.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "support/fail.h"

namespace fw::c {

// A new field goes at the end, means the old behaviour when it is zero, and leaves no padding,
// where a field after it would find an older program's garbage.
static_assert(sizeof(fw_options) == offsetof(fw_options, outputs) + sizeof(void*));
static_assert(sizeof(fw_arg) == offsetof(fw_arg, name) + sizeof(void*));
static_assert(sizeof(fw_progress) == offsetof(fw_progress, user) + sizeof(void*));

/// One of an array of structs, each of `size` bytes. Fields that the program lacks are zero, and
/// those that the library lacks must be.
template <class T>
T read_sized(const T* first, std::size_t size, const char* name, std::size_t number = 0) {
    if (size == 0 || size % alignof(T) != 0)
        fail(ErrorKind::argument, "no {} has a size of {} bytes", name, size);
    const std::span bytes(reinterpret_cast<const std::byte*>(first) + number * size, size);
    T known{};
    if (size <= sizeof known) {
        std::memcpy(&known, bytes.data(), size);
        return known;
    }
    if (std::ranges::any_of(bytes.subspan(sizeof known),
                            [](std::byte b) { return b != std::byte(); }))
        fail(ErrorKind::argument, "an {} sets a field from a later release than this library, {}",
             name, FLOPWISE_VERSION);
    std::memcpy(&known, bytes.data(), sizeof known);
    return known;
}

}  // namespace fw::c
