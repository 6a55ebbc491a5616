// A kernel as source files that need no flopwise.
#pragma once

#include <flopwise/export.h>

#include "runtime/kernel.h"

namespace fw::emit {

std::vector<std::string> export_target_names();

/// As fw::export_kernel.
std::vector<std::string> write_files(const runtime::Kernel& kernel, const ExportOptions& options);

}  // namespace fw::emit
