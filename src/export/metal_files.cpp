// The target `metal`.
#include "codegen/source/grid.h"
#include "export/gpu_host.h"
#include "export/runtime/sources.h"

namespace fw::emit {
namespace {

std::string replaced(std::string text, std::string_view old, const std::string& substitute) {
    for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos;
         at += substitute.size())
        text.replace(at, old.size(), substitute);
    return text;
}

}  // namespace

std::vector<File> metal_files(const Signature& signature, const Program& program,
                              const ExportOptions& options) {
    CInterface c(signature, program, options.name);
    const std::string preamble = codegen::source::metal_dialect().compute.preamble({}, 0);
    std::string library = banner_for(signature) + R"(#if defined(__FAST_MATH__)
#error "This file needs IEEE arithmetic. Compile it with -fno-fast-math."
#endif
)" + preamble;
    std::vector<std::vector<GpuKernel>> kernels;
    for (const Code& code : program.kernels) {
        for (GpuKernel& kernel :
             kernels.emplace_back(for_metal(code, signature.options().variant, c.codes))) {
            // They share a file, and perhaps a library with the app's own.
            const std::string name =
                fmt::format("fw_{}_{}_by{}", c.name, kernels.size() - 1, kernel.packing);
            std::string& source = kernel.shaders[0].source;
            library += replaced(replaced(source.substr(preamble.size()), "local", name + "_array"),
                                codegen::source::entry_name, name);
            source = name;
        }
    }
    const GpuApi api{.runtime = fmt::format("static const char fw_library[] =\n    {};\n\n{}",
                                            c_lines(library), metal_c),
                     .handle = "void*",
                     .about_buffers =
                         "// The same, on MTLBuffers, as (__bridge void*)buffer. Any work that "
                         "fills them must have\n"
                         "// finished, and its own has when it returns.\n",
                     .opened_with = {"device", "library"},
                     .about_create =
                         "// `device` is an MTLDevice. `library` is an MTLLibrary that has the "
                         ".metal file, or NULL to have\n"
                         "// that compiled when it is first needed.\n",
                     .widens_narrow_types = false,
                     .failures = {{"FW_NO_DEVICE", "the device is NULL"},
                                  {"FW_NOT_IN_LIBRARY",
                                   "the library was not compiled from this kernel's .metal file"}}};
    std::vector<File> files = gpu_host_files(c, signature, program, kernels, api);
    files.push_back({".metal", library});
    return files;
}

}  // namespace fw::emit
