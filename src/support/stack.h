// The caller's thread may have little stack: macOS gives each 512 KiB.
#pragma once

#include <cstddef>

#include "support/function_ref.h"

namespace fw {

/// What this thread has left.
std::size_t stack_room();

/// Runs a recursion as deep as the language allows: here if there is room, and otherwise on another
/// thread, so it must take no lock that the caller may hold. It passes on any exception.
void with_deep_stack(FunctionRef<void()> action);

}  // namespace fw
