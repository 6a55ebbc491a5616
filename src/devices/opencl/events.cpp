#include "devices/opencl/events.h"

#include <algorithm>

#include "support/polling.h"

namespace fw::devices::opencl {
namespace {

class Marker final : public Fence {
public:
    Marker(const Context& context, cl_command_queue queue)
        : context_(context), api_(context.api), queue_(queue) {}

    void record() override {
        cl_event event = nullptr;
        check(api_.clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &event), "mark its queue");
        event_ = context_.own(event, api_.clReleaseEvent);
        check(api_.clFlush(queue_), "start its work");
    }

    /// What the other queue is given next waits for all that this one has now.
    void hold_back(cl_command_queue other) {
        record();
        cl_event event = event_.get();
        check(api_.clEnqueueBarrierWithWaitList(other, 1, &event, nullptr), "order its queues");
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
        if (cl_event event = event_.get())
            check(api_.clWaitForEvents(1, &event), "finish its work");
    }

    /// NVIDIA's wait spins.
    void sleep() override {
        sleep_until([&] { return is_reached(); });
    }

private:
    const Context& context_;
    const Api& api_;
    cl_command_queue queue_;
    std::shared_ptr<_cl_event> event_;
};

class QueueCopyEngine final : public CopyEngine {
public:
    explicit QueueCopyEngine(const Context& context) : context_(context), api_(context.api) {}

    void send(const Copy& copy) override {
        check(api_.clEnqueueWriteBuffer(context_.upload_queue, Buffer::of(copy.memory), CL_FALSE,
                                        copy.address, copy.host.size(), copy.host.data(), 0,
                                        nullptr, nullptr),
              "copy to the device");
        sent_.hold_back(context_.queue);
    }

    void fetch(const Copy& copy) override {
        computed_.hold_back(context_.download_queue);
        check(api_.clEnqueueReadBuffer(context_.download_queue, Buffer::of(copy.memory), CL_FALSE,
                                       copy.address, copy.host.size(), copy.host.data(), 0, nullptr,
                                       nullptr),
              "copy from the device");
        fetched_.record();
    }

    void wait() override {
        sent_.wait();
        fetched_.wait();
    }

private:
    const Context& context_;
    const Api& api_;
    Marker sent_{context_, context_.upload_queue};
    Marker computed_{context_, context_.queue};
    Marker fetched_{context_, context_.download_queue};
};

}  // namespace

std::unique_ptr<Fence> make_marker(const Context& context) {
    return std::make_unique<Marker>(context, context.queue);
}

std::unique_ptr<CopyEngine> make_queue_copy_engine(const Context& context) {
    return std::make_unique<QueueCopyEngine>(context);
}

}  // namespace fw::devices::opencl
