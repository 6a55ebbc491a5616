// From a kernel's source to a program on a device, through the caches.
#pragma once

#include <string_view>

#include "runtime/queue/queue.h"

namespace fw::runtime {

/// From the disk cache if it is there, and into it if not.
std::string compile_cached(const devices::Compiler& compiler, const std::string& source,
                           bool* was_cached = nullptr);

struct Built {
    Executable executable;
    Tuning tuning;
    /// Where the machine code came from, for `--explain`.
    std::string_view origin;
};

/// Code without a source is interpreted. Threads that ask for the same code compile it once.
Built build(Queue& queue, const Code& code);

}  // namespace fw::runtime
