#pragma once

#include <flopwise/check.h>
#include "runtime/kernel.h"

namespace fw::accuracy {

/// As fw::check. The call's arguments are the inputs.
Accuracy check(runtime::Kernel& kernel, const runtime::Call& call, const CheckOptions& options);

}  // namespace fw::accuracy
