#include "devices/cuda/events.h"

#include "support/polling.h"
#include "support/stopwatch.h"

namespace fw::devices::cuda {
namespace {

class StreamEvent final : public Fence {
public:
    StreamEvent(const Context& context, Handle stream)
        : context_(context), api_(context.api), stream_(stream) {
        const Context::Current current(context);
        api_.check(api_.cuEventCreate(&event_, event_untimed), "create an event");
    }
    ~StreamEvent() override {
        if (!context_.is_alive()) return;
        const Context::Current current(context_);
        api_.cuEventDestroy_v2(event_);
    }

    void record() override {
        const Context::Current current(context_);
        api_.check(api_.cuEventRecord(event_, stream_), "record an event");
    }

    /// What the other stream is given next waits for all that this one has now.
    void hold_back(Handle other) {
        record();
        api_.check(api_.cuStreamWaitEvent(other, event_, 0), "order its streams");
    }

    bool is_reached() override {
        const Context::Current current(context_);
        const Result result = api_.cuEventQuery(event_);
        if (result != not_ready) api_.check(result, "finish its work");
        return result == success;
    }

    /// It sleeps only once waking a little late would not matter.
    void wait() override {
        const Context::Current current(context_);
        for (const Stopwatch watch; watch.seconds() < 0.05;) {
            if (is_reached()) return;
        }
        sleep();
    }

    /// An event that the driver can sleep on costs an interrupt each time that it is recorded.
    void sleep() override {
        sleep_until([&] { return is_reached(); });
    }

private:
    const Context& context_;
    const DriverApi& api_;
    Handle stream_;
    Handle event_ = nullptr;
};

class StreamCopyEngine final : public CopyEngine {
public:
    explicit StreamCopyEngine(const Context& context) : context_(context), api_(context.api) {}

    void send(const Copy& copy) override {
        const Context::Current current(context_);
        api_.check(api_.cuMemcpyHtoDAsync_v2(copy.address, copy.host.data(), copy.host.size(),
                                             context_.upload_stream),
                   "copy to the GPU");
        sent_.hold_back(context_.stream);
    }

    void fetch(const Copy& copy) override {
        const Context::Current current(context_);
        computed_.hold_back(context_.download_stream);
        api_.check(api_.cuMemcpyDtoHAsync_v2(copy.host.data(), copy.address, copy.host.size(),
                                             context_.download_stream),
                   "copy from the GPU");
        fetched_.record();
    }

    /// An event that was never recorded has been reached.
    void wait() override {
        sent_.wait();
        fetched_.wait();
    }

private:
    const Context& context_;
    const DriverApi& api_;
    StreamEvent sent_{context_, context_.upload_stream};
    StreamEvent computed_{context_, context_.stream};
    StreamEvent fetched_{context_, context_.download_stream};
};

}  // namespace

std::unique_ptr<Fence> make_event(const Context& context) {
    return std::make_unique<StreamEvent>(context, context.stream);
}

std::unique_ptr<CopyEngine> make_stream_copy_engine(const Context& context) {
    return std::make_unique<StreamCopyEngine>(context);
}

void hold_back(const Context& context, Handle stream) {
    const Context::Current current(context);
    StreamEvent(context, context.stream).hold_back(stream);
}

void follow(const Context& context, Handle stream) {
    const Context::Current current(context);
    StreamEvent(context, stream).hold_back(context.stream);
}

}  // namespace fw::devices::cuda
