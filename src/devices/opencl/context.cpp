#include "devices/opencl/context.h"

#include <algorithm>

namespace fw::devices::opencl {
namespace {

class MappedBuffer final : public Memory {
public:
    MappedBuffer(const Context& context, std::shared_ptr<_cl_mem> handle, std::size_t bytes,
                 void* mapped)
        : Memory(0, bytes, static_cast<std::byte*>(mapped)),
          context_(context),
          handle_(std::move(handle)) {}
    ~MappedBuffer() override {
        if (!context_.owner.is_alive()) return;
        context_.api.clEnqueueUnmapMemObject(context_.upload_queue, handle_.get(), on_host, 0,
                                             nullptr, nullptr);
        context_.api.clFinish(context_.upload_queue);
    }

private:
    const Context& context_;
    std::shared_ptr<_cl_mem> handle_;
};

}  // namespace

Context::Context(const Api& functions, const Device& owning_device, cl_device_id device_id)
    : api(functions), owner(owning_device), id(device_id) {
    const SignalHandlersKept handlers;
    cl_int result = CL_SUCCESS;
    context = api.clCreateContext(nullptr, 1, &id, nullptr, nullptr, &result);
    check(result, "open the device");
    for (cl_command_queue* made : {&queue, &upload_queue, &download_queue}) {
        *made = api.clCreateCommandQueue(context, id, 0, &result);
        check(result, "create a queue");
    }
    status_buffer =
        api.clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof status_words, nullptr, &result);
    check(result, "allocate memory");
    watch_for_exit();
}

Buffer::Buffer(const Context& context, std::size_t bytes) : Memory(0, bytes) {
    cl_int result = CL_SUCCESS;
    handle_ =
        context.own(context.api.clCreateBuffer(context.context, CL_MEM_READ_WRITE,
                                               std::max<std::size_t>(bytes, 1), nullptr, &result),
                    context.api.clReleaseMemObject);
    check(result, "allocate memory");
}

std::unique_ptr<Memory> map_host_buffer(const Context& context, std::size_t bytes) {
    const Api& api = context.api;
    const std::size_t size = std::max<std::size_t>(bytes, 1);
    cl_int result = CL_SUCCESS;
    auto handle =
        context.own(api.clCreateBuffer(context.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                       size, nullptr, &result),
                    api.clReleaseMemObject);
    check(result, "allocate pinned memory");
    void* mapped =
        api.clEnqueueMapBuffer(context.upload_queue, handle.get(), CL_TRUE,
                               CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr, nullptr, &result);
    check(result, "map pinned memory");
    return std::make_unique<MappedBuffer>(context, std::move(handle), bytes, mapped);
}

}  // namespace fw::devices::opencl
