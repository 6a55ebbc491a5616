// From a kernel's IR to a program on a device, through the caches.
#pragma once

#include <string_view>

#include "runtime/queue.h"

namespace fw::runtime {

/// The function, bound to the variant's types and, given a target, lowered for it.
devices::Code specialize(const ir::Function& function, const Variant& variant,
                         const lower::Target* target);

/// The commonest variant: aligned dense arrays of the declared types.
Variant plain_variant(const ir::Function& function);

/// The same for a device. Throws, with the way out, if it lacks a type that the function needs.
devices::Code specialize_for(Queue& queue, const ir::Function& function, const Variant& variant);

struct Built {
    Executable executable;
    Tuning tuning;
    /// Where the machine code came from, for `--explain`.
    std::string_view origin;
};

Built build(Queue& queue, const devices::Code& code);

}  // namespace fw::runtime
