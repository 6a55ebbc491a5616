#include "devices/cuda/nvrtc.h"

#include <algorithm>

#include "codegen/source/grid.h"
#include "devices/cuda/toolkit.h"
#include "support/fail.h"

namespace fw::devices::cuda {

using Unit = struct OpaqueUnit*;

// clang-format off
#define FW_NVRTC_FUNCTIONS(X)                                                                      \
    X(nvrtcVersion, int(int*, int*))                                                               \
    X(nvrtcGetErrorString, const char*(int))                                                       \
    X(nvrtcCreateProgram, int(Unit*, const char*, const char*, int, const char**, const char**))   \
    X(nvrtcDestroyProgram, int(Unit*))                                                             \
    X(nvrtcCompileProgram, int(Unit, int, const char* const*))                                     \
    X(nvrtcGetProgramLogSize, int(Unit, std::size_t*))                                             \
    X(nvrtcGetProgramLog, int(Unit, char*))                                                        \
    X(nvrtcAddNameExpression, int(Unit, const char*))                                              \
    X(nvrtcGetLoweredName, int(Unit, const char*, const char**))                                   \
    X(nvrtcGetNumSupportedArchs, int(int*))                                                        \
    X(nvrtcGetSupportedArchs, int(int*))                                                           \
    X(nvrtcGetPTXSize, int(Unit, std::size_t*))                                                    \
    X(nvrtcGetPTX, int(Unit, char*))                                                               \
    X(nvrtcGetCUBINSize, int(Unit, std::size_t*))                                                  \
    X(nvrtcGetCUBIN, int(Unit, char*))
// clang-format on

struct NvrtcApi {
    explicit NvrtcApi(const SharedLibrary& library)
        : fingerprint(library.fingerprint("nvrtcVersion")) {
        FW_NVRTC_FUNCTIONS(FW_BIND_FUNCTION)
        int major = 0;
        int minor = 0;
        nvrtcVersion(&major, &minor);
        version = fmt::format("{}.{}", major, minor);
        // NVRTC opens this by its bare name, which outside the system's folders finds only a
        // library that is already loaded.
        const std::string path = library.path("nvrtcVersion");
        const std::string builtins =
            path.substr(0, path.rfind('/') + 1) + "libnvrtc-builtins.so." + version;
        SharedLibrary::open_first({&builtins, 1});
    }

    /// The newest architecture that it knows, of those up to `last`, or 0.
    int newest_up_to(int last) const {
        int count = 0;
        nvrtcGetNumSupportedArchs(&count);
        std::vector<int> known(count);
        nvrtcGetSupportedArchs(known.data());
        std::erase_if(known, [&](int architecture) { return architecture > last; });
        return known.empty() ? 0 : std::ranges::max(known);
    }

    FW_NVRTC_FUNCTIONS(FW_DECLARE_FUNCTION) std::string fingerprint;
    std::string version;
};

namespace {

/// The IR has already fused what may be fused.
constexpr const char* no_fusing = "--fmad=false";

constexpr std::string_view nvrtc_package = "nvidia-cuda-nvrtc";

}  // namespace

NvrtcCompiler::NvrtcCompiler(int architecture, int newest_major, bool for_it_alone)
    : nvrtc_(std::make_shared<NvrtcApi>(
          find_in_toolkit("nvrtc", newest_major_for(architecture, newest_major), "FLOPWISE_NVRTC",
                          nvrtc_package))) {
    const int known = nvrtc_->newest_up_to(architecture);
    if (known == 0 || (for_it_alone && known != architecture)) {
        fail(ErrorKind::device,
             "NVRTC {} cannot compile for sm_{}; install the PyPI package {} and name its library "
             "in FLOPWISE_NVRTC",
             nvrtc_->version, architecture,
             package_for(nvrtc_package, newest_major_for(architecture, newest_major)));
    }
    gives_ptx_ = known != architecture;
    architecture_option_ =
        fmt::format("-arch={}_{}{}", gives_ptx_ ? "compute" : "sm", known, for_it_alone ? "a" : "");
}

std::string NvrtcCompiler::fingerprint() const {
    return fmt::format("{} {} {}", nvrtc_->fingerprint, architecture_option_, no_fusing);
}

std::string NvrtcCompiler::version() const {
    return fmt::format("NVRTC {}{}", nvrtc_->version, gives_ptx_ ? ", by way of PTX" : "");
}

std::string NvrtcCompiler::compile(const std::string& source) const {
    return compile(source, {no_fusing, "--disable-warnings"});
}

std::string NvrtcCompiler::compile(const std::string& source,
                                   std::vector<std::string> options) const {
    return compile(source, std::move(options), {}).image;
}

NvrtcCompiler::Named NvrtcCompiler::compile_kernel(const std::string& source,
                                                   const std::string& kernel) const {
    return compile(source, {}, kernel);
}

NvrtcCompiler::Named NvrtcCompiler::compile(const std::string& source,
                                            std::vector<std::string> options,
                                            const std::string& kernel) const {
    options.push_back(architecture_option_);
    const NvrtcApi& api = *nvrtc_;
    Unit unit = nullptr;
    int result = api.nvrtcCreateProgram(&unit, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
    const std::unique_ptr<Unit, int (*)(Unit*)> cleanup(&unit, api.nvrtcDestroyProgram);
    std::vector<const char*> words;
    words.reserve(options.size());
    for (const std::string& option : options) words.push_back(option.c_str());
    if (result == 0 && !kernel.empty()) result = api.nvrtcAddNameExpression(unit, kernel.c_str());
    if (result == 0)
        result = api.nvrtcCompileProgram(unit, static_cast<int>(words.size()), words.data());

    const char* symbol = "";
    if (result == 0 && !kernel.empty())
        result = api.nvrtcGetLoweredName(unit, kernel.c_str(), &symbol);
    const auto fetch = [&](int (*get_size)(Unit, std::size_t*), int (*get)(Unit, char*)) {
        std::size_t size = 0;
        get_size(unit, &size);
        std::string bytes(size, '\0');
        get(unit, bytes.data());
        return bytes;
    };
    if (result != 0) {
        fail(kernel.empty() ? ErrorKind::device : ErrorKind::kernel, "{} failed with {}:\n{}",
             version(), api.nvrtcGetErrorString(result),
             fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).c_str());
    }
    return {gives_ptx_ ? fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX)
                       : fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN),
            symbol};
}

}  // namespace fw::devices::cuda
