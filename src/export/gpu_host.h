// The C that runs a program through a GPU's API, apart from that API's own calls.
#pragma once

#include "export/c_interface.h"
#include "export/files.h"
#include "export/gpu_kernel.h"

namespace fw::emit {

struct GpuApi {
    /// Defines what runtime/gpu.c calls.
    std::string runtime;
    /// The type of the caller's buffers, and a comment on `run_buffers`.
    std::string_view handle;
    std::string_view about_buffers;
    /// What `create` takes and passes on to `fw_open`, all as void*, and a comment on it.
    std::vector<std::string> opened_with;
    std::string_view about_create;
    bool widens_narrow_types;
    /// The name of a constant that its runtime has for a code of failure, and the message.
    std::vector<std::pair<std::string_view, std::string>> failures;
};

/// The header and the source. For each kernel there are its packings, the likeliest first.
std::vector<File> gpu_host_files(CInterface& c, const Signature& signature, const Program& program,
                                 const std::vector<std::vector<GpuKernel>>& kernels,
                                 const GpuApi& api);

}  // namespace fw::emit
