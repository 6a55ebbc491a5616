// A kernel's source for a target that need not be here.
#pragma once

#include <flopwise/types.h>

#include <string>
#include <vector>

namespace fw::emit {

std::vector<std::string> target_names();

/// The source of each of its `sample_launches`, for one of `target_names`.
std::vector<std::string> sources(std::string text, Options options, std::string_view target_name);

}  // namespace fw::emit
