// IR as exported C and JavaScript can run it: with no library, and with nothing left undefined.
#pragma once

#include "codegen/target.h"

namespace fw::emit {

/// It has no approximate instructions, so its results are the same on any CPU.
Target portable_cpu_target();

/// Runs every pass. Atomics become plain arithmetic, since only one thread runs such a kernel.
Code for_host(const Code& kernel, bool has_fma);

/// The same of a function whose parameters are all plain numbers.
ir::Function for_host(const ir::Function& function, bool is_reproducible);

}  // namespace fw::emit
