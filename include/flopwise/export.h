// Source code for a kernel that needs no flopwise, no LLVM and no JIT. See docs/export.md.
#pragma once

#include <flopwise/error.h>

#include <string>
#include <vector>

namespace fw {

class Kernel;

// NOLINTBEGIN(readability-redundant-member-init): they may be left out
struct ExportOptions {
    /// "c", "gles", "metal" or "web".
    std::string target;
    /// Of the files, and of what they declare.
    std::string name;
    /// It is made if it is missing.
    std::string folder = ".";
    /// The inputs to pass by value, beside any that are declared `uniform`.
    std::vector<std::string> uniforms = {};
    /// Each names the lengths of the launch, as "rows,columns", or of one input, as "a=rows,3".
    std::vector<std::string> shapes = {};
    /// For "c": whether products and sums may fuse. A CPU without FMA then calls libm for each.
    bool fma = false;
};
// NOLINTEND(readability-redundant-member-init)

/// Writes the files, and returns their paths. If the target cannot run the kernel, it throws and
/// writes none.
FLOPWISE_API std::vector<std::string> export_kernel(const Kernel& kernel,
                                                    const ExportOptions& options);

}  // namespace fw
