// The target `gles`.
#include "codegen/source/feedback.h"
#include "export/gpu_host.h"
#include "export/runtime/sources.h"

namespace fw::emit {

std::vector<File> gles_files(const Signature& signature, const Program& program,
                             const ExportOptions& options) {
    CInterface c(signature, program, options.name);
    std::vector<std::vector<GpuKernel>> kernels;
    for (const Code& code : program.kernels)
        kernels.push_back(for_gles(code, signature.options().variant, c.codes));
    const GpuApi api{
        .runtime = fmt::format("enum {{ FW_TABLE_WIDTH_WORD = {} }};\n\n{}",
                               +codegen::source::table_width_bits, gles_c),
        .handle = "unsigned",
        .about_buffers =
            "// The same, on buffer objects, in which a number of under 32 bits takes 32. It waits "
            "for the\n"
            "// GPU only if the kernel has checks or loops.\n",
        .opened_with = {},
        .about_create =
            "// Each call needs the same OpenGL ES 3.0 context to be current. It leaves the "
            "context's state as\n"
            "// it was, but clears any error that is pending.\n",
        .widens_narrow_types = true,
        .failures = {{"FW_NO_DEVICE", "no context of OpenGL ES 3.0 or later is current"},
                     {"FW_FEEDBACK_ACTIVE", "the context is in the middle of transform feedback"},
                     {"FW_TABLES_TOO_LARGE",
                      "the arrays that are indexed do not fit in the largest texture"}}};
    return gpu_host_files(c, signature, program, kernels, api);
}

}  // namespace fw::emit
