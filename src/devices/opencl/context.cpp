#include "devices/opencl/context.h"

#include <algorithm>

namespace fw::devices::opencl {
namespace {

class Marker final : public Fence {
public:
    explicit Marker(const Context& context) : context_(context), api_(context.api) {}

    void record() override {
        cl_event event = nullptr;
        check(api_.clEnqueueMarkerWithWaitList(context_.queue, 0, nullptr, &event),
              "mark its queue");
        event_ = context_.own(event, api_.clReleaseEvent);
        check(api_.clFlush(context_.queue), "start its work");
    }

    bool is_reached() override {
        cl_int state = CL_QUEUED;
        check(api_.clGetEventInfo(event_.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                  &state, nullptr),
              "query an event");
        check(std::min(state, CL_SUCCESS), "finish its work");
        return state == CL_COMPLETE;
    }

    void wait() override {
        cl_event event = event_.get();
        check(api_.clWaitForEvents(1, &event), "finish its work");
    }

private:
    const Context& context_;
    const Api& api_;
    std::shared_ptr<_cl_event> event_;
};

}  // namespace

Context::Context(const Api& functions, const Device& owning_device, cl_device_id device_id)
    : api(functions), owner(owning_device), id(device_id) {
    const SignalHandlersKept handlers;
    cl_int result = CL_SUCCESS;
    context = api.clCreateContext(nullptr, 1, &id, nullptr, nullptr, &result);
    check(result, "open the device");
    queue = api.clCreateCommandQueue(context, id, 0, &result);
    check(result, "create a queue");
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

std::unique_ptr<Fence> make_marker(const Context& context) {
    return std::make_unique<Marker>(context);
}

}  // namespace fw::devices::opencl
