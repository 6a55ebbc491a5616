#pragma once

#include <flopwise/recording.h>

#include "runtime/kernel.h"

namespace fw::lazy {

/// As fw::combining.
std::shared_ptr<runtime::Kernel> combining(runtime::Kernel& kernel, const runtime::Call& example,
                                           const Combining& how);

}  // namespace fw::lazy
