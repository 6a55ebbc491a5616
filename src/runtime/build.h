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

struct Built {
    Executable executable;
    /// Where the machine code came from, for `--explain`.
    std::string_view origin;
};

Built build(Queue& queue, const ir::Function& function, const Variant& variant);

}  // namespace fw::runtime
