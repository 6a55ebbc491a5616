#pragma once

#include <array>

#include "devices/device.h"
#include "devices/opencl/opencl_api.h"

namespace fw::devices::opencl {

/// One device's context and in-order queue. They last as long as the process.
struct Context {
    Context(const Api& functions, const Device& owning_device, cl_device_id device_id);

    /// Owns an OpenCL object, unless the driver is no longer there to release it.
    template <class T>
    std::shared_ptr<T> own(T* object, cl_int (*release)(T*)) const {
        return {object, [this, release](T* doomed) {
                    if (doomed != nullptr && owner.is_alive()) release(doomed);
                }};
    }

    const Api& api;
    const Device& owner;
    cl_device_id id;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;
    /// For copies that run beside it, and beside each other.
    cl_command_queue upload_queue = nullptr;
    cl_command_queue download_queue = nullptr;
    /// Kernels write their status to the buffer, and it is read back to the same place here.
    cl_mem status_buffer = nullptr;
    std::array<std::uint32_t, 1024> status_words{};
    const std::uint32_t* last_status = nullptr;
};

/// OpenCL keeps a released buffer until the commands that use it end.
class Buffer final : public Memory {
public:
    Buffer(const Context& context, std::size_t bytes);

    static cl_mem of(const Memory& memory) {
        return static_cast<const Buffer&>(memory).handle_.get();
    }

private:
    std::shared_ptr<_cl_mem> handle_;
};

/// A buffer in the host's memory that stays mapped, which is how drivers are asked to pin some.
std::unique_ptr<Memory> map_host_buffer(const Context& context, std::size_t bytes);

}  // namespace fw::devices::opencl
