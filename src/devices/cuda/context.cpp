#include "devices/cuda/context.h"

#include <algorithm>
#include <chrono>

#include "support/fail.h"
#include "support/process.h"

namespace fw::devices::cuda {
namespace {

constexpr std::size_t status_word_count = 1024;

class DeviceMemory final : public Memory {
public:
    DeviceMemory(const Context& context, Address start, std::size_t bytes, bool is_pooled)
        : Memory(static_cast<std::int64_t>(start), bytes),
          context_(context),
          is_pooled_(is_pooled) {}

    /// Either way, the work already queued finishes first.
    ~DeviceMemory() override {
        if (!context_.is_alive()) return;
        const Context::Current current(context_);
        if (is_pooled_) {
            context_.api.cuMemFreeAsync(address, context_.stream);
        } else {
            context_.api.cuStreamSynchronize(context_.stream);
            context_.api.cuMemFree_v2(address);
        }
    }

private:
    const Context& context_;
    bool is_pooled_;
};

class EventFence final : public Fence {
public:
    explicit EventFence(const Context& context) : context_(context), api_(context.api) {
        const Context::Current current(context);
        api_.check(api_.cuEventCreate(&event_, event_sleeps | event_untimed), "create an event");
    }
    ~EventFence() override {
        if (!context_.is_alive()) return;
        const Context::Current current(context_);
        api_.cuEventDestroy_v2(event_);
    }

    void record() override {
        const Context::Current current(context_);
        api_.check(api_.cuEventRecord(event_, context_.stream), "record an event");
    }

    bool is_reached() override {
        const Context::Current current(context_);
        const Result result = api_.cuEventQuery(event_);
        if (result != not_ready) api_.check(result, "finish its work");
        return result == success;
    }

    /// Waking from sleep takes longer than a short kernel does, so it polls first.
    void wait() override {
        const Context::Current current(context_);
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
        while (std::chrono::steady_clock::now() < deadline) {
            if (is_reached()) return;
        }
        api_.check(api_.cuEventSynchronize(event_), "finish its work");
    }

private:
    const Context& context_;
    const DriverApi& api_;
    Handle event_ = nullptr;
};

}  // namespace

Context::Context(const DriverApi& driver, int device)
    : api(driver), generation_(fork_generation()) {
    api.check(api.cuDevicePrimaryCtxRetain(&context_, device), "open the GPU");
    const Current current(*this);
    api.check(api.cuStreamCreate(&stream, non_blocking_stream), "create a stream");
    // With unified addressing, the GPU reaches mapped memory by the host's own pointer.
    void* words = nullptr;
    api.check(
        api.cuMemHostAlloc(&words, status_word_count * sizeof(std::uint32_t), host_memory_mapped),
        "allocate pinned memory");
    status_words = {static_cast<std::uint32_t*>(words), status_word_count};
    int has_pools = 0;
    api.cuDeviceGetAttribute(&has_pools, Attribute::has_memory_pools, device);
    has_memory_pools_ = has_pools != 0;
    watch_for_exit();
}

// If this fails, so does the call that needed the context, and that one is checked.
Context::Current::Current(const Context& context) noexcept : api_(context.api) {
    Handle current = nullptr;
    api_.cuCtxGetCurrent(&current);
    pushed_ = current != context.context_ && api_.cuCtxPushCurrent_v2(context.context_) == success;
}

Context::Current::~Current() {
    Handle popped = nullptr;
    if (pushed_) api_.cuCtxPopCurrent_v2(&popped);
}

bool Context::is_alive() const {
    return generation_ == fork_generation() && !process_is_exiting();
}

std::unique_ptr<Memory> Context::allocate(std::size_t bytes) const {
    const Current current(*this);
    Address address = 0;
    const std::size_t at_least_one = std::max<std::size_t>(bytes, 1);
    const Result result = has_memory_pools_ ? api.cuMemAllocAsync(&address, at_least_one, stream)
                                            : api.cuMemAlloc_v2(&address, at_least_one);
    if (result == out_of_memory) {
        fail(ErrorKind::device, "the GPU has no memory for an array of {} bytes", bytes);
    }
    api.check(result, "allocate memory");
    return std::make_unique<DeviceMemory>(*this, address, bytes, has_memory_pools_);
}

std::unique_ptr<Fence> Context::make_fence() const {
    return std::make_unique<EventFence>(*this);
}

}  // namespace fw::devices::cuda
