// Refusing what a device lacks, with the way out.
#pragma once

#include "runtime/queue.h"

namespace fw::runtime {

/// Of a function whose storage is not yet bound.
void require_operations(const Queue& queue, const ir::Function& function, const Variant& variant);

void require_types(const Queue& queue, const devices::Code& code);

}  // namespace fw::runtime
