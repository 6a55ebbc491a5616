// A kernel's source for a target that need not be here.
#pragma once

#include "runtime/kernel.h"

namespace fw::emit {

std::vector<std::string> target_names();

/// The source of each of its `sample_launches`, for one of `target_names`.
std::vector<std::string> sources(const runtime::Kernel& kernel, std::string_view target_name);

}  // namespace fw::emit
