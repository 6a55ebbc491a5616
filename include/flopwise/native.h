#pragma once

#include <flopwise/kernel.h>

#include <cstddef>
#include <span>
#include <vector>

namespace fw {

namespace runtime {
class NativeKernel;
}

struct Dim3 {
    std::uint32_t x = 1;
    std::uint32_t y = 1;
    std::uint32_t z = 1;
};

/// A kernel in a GPU's own language: CUDA C++, MSL, a GLSL compute shader for Vulkan, or OpenCL C.
/// flopwise checks nothing that it does.
class FLOPWISE_API NativeKernel {
public:
    /// Compiles the source and finds the kernel called `name`, or throws the compiler's log.
    NativeKernel(const Device& device, const std::string& source, const std::string& name);

    /// Queues `groups` of `group_size` threads, in order with the device's other launches.
    /// The kernel takes the arrays in order, and then the block of parameters.
    Event launch(Dim3 groups, Dim3 group_size, const std::vector<Array>& arrays,
                 std::span<const std::byte> parameters = {}) const;

    template <class Block>
        requires(std::is_trivially_copyable_v<Block> &&
                 !std::is_convertible_v<Block, std::span<const std::byte>>)
    Event launch(Dim3 groups, Dim3 group_size, const std::vector<Array>& arrays,
                 const Block& parameters) const {
        return launch(groups, group_size, arrays, std::as_bytes(std::span(&parameters, 1)));
    }

    // Moving would leave a kernel that is not one, so it copies.
    NativeKernel(const NativeKernel&) = default;
    NativeKernel& operator=(const NativeKernel&) = default;

private:
    std::shared_ptr<runtime::NativeKernel> kernel_;
};

}  // namespace fw
