#pragma once

#include "devices/device.h"

namespace fw::devices::cuda {

struct NvrtcApi;

/// CUDA C++ to machine code, or for a GPU newer than NVRTC to PTX, which the driver then compiles.
/// It needs no GPU.
class NvrtcCompiler final : public Compiler {
public:
    /// `architecture` is a compute capability, such as 90. Machine code runs only on a driver of
    /// the compiler's major version or later, so `newest_major` limits the search.
    /// Throws a device error that says what to install if no NVRTC serves the GPU.
    /// `for_it_alone` allows the instructions that no later architecture keeps.
    NvrtcCompiler(int architecture, int newest_major, bool for_it_alone = false);

    std::string fingerprint() const override;
    std::string compile(const std::string& source) const override;

    /// For source that flopwise did not generate, with NVRTC's defaults unless `options` differ.
    std::string compile(const std::string& source, std::vector<std::string> options) const;

    struct Named {
        std::string image;
        /// What the kernel is called in it.
        std::string symbol;
    };
    /// For a user's own source. `kernel` may name a namespace or a template's arguments.
    Named compile_kernel(const std::string& source, const std::string& kernel) const;
    std::string version() const;

private:
    Named compile(const std::string& source, std::vector<std::string> options,
                  const std::string& kernel) const;

    std::shared_ptr<const NvrtcApi> nvrtc_;
    bool gives_ptx_ = false;
    std::string architecture_option_;
};

}  // namespace fw::devices::cuda
