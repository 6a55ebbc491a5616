#include "export/emit.h"

#include "cli/commands.h"
#include "export/export.h"
#include "support/fail.h"

namespace fw::cli {

void emit(const KernelRequest& request, const std::string& target) {
    const runtime::Kernel kernel(request.source().text, request.options());
    for (const std::string& source : emit::sources(kernel, target)) print(source);
}

void export_kernel(const KernelRequest& request, const ExportOptions& options) {
    const lang::NumberedWords source = request.source();
    if (!source.by_column.empty()) {
        fail(ErrorKind::argument, "'{}' is compared with text, which exported code cannot take",
             source.by_column.begin()->first);
    }
    emit::write_files(runtime::Kernel(source.text, request.options()), options);
}

}  // namespace fw::cli
