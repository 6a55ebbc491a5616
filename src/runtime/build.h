// From a kernel's IR to a program on a device, through the caches.
#pragma once

#include <string_view>

#include "runtime/queue.h"

namespace fw::runtime {

/// The function, bound to the variant's types and lowered for the device. Throws, with the way out,
/// if the device lacks something that it needs.
devices::Code specialize_for(Queue& queue, const ir::Function& function, const Variant& variant);

/// Null if the function is to be interpreted.
const devices::Compiler* compiler_for(Queue& queue, const ir::Function& function);

/// From the disk cache if it is there, and into it if not.
std::string compile_cached(const devices::Compiler& compiler, const std::string& source,
                           bool* was_cached = nullptr);

struct Built {
    Executable executable;
    Tuning tuning;
    /// Where the machine code came from, for `--explain`.
    std::string_view origin;
};

Built build(Queue& queue, const devices::Code& code);

}  // namespace fw::runtime
