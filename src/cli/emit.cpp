#include "export/emit.h"

#include "cli/commands.h"

namespace fw::cli {

void emit(const KernelRequest& request, const std::string& target) {
    const runtime::Kernel kernel(request.source().text, request.options());
    for (const std::string& source : emit::sources(kernel, target)) print(source);
}

}  // namespace fw::cli
