#include "export/export.h"

#include "api/internals.h"

namespace fw {

std::vector<std::string> export_kernel(const Kernel& kernel, const ExportOptions& options) {
    return emit::write_files(Internals::unwrap(kernel), options);
}

}  // namespace fw
