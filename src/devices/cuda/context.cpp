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
    DeviceMemory(const Context& context, Address start, std::size_t bytes, Pool* pool)
        : Memory(static_cast<std::int64_t>(start), bytes), context_(context), pool_(pool) {}

    /// Either way, the work already queued finishes first.
    ~DeviceMemory() override {
        if (!context_.is_alive()) return;
        const Context::Current current(context_);
        if (pool_ != nullptr) {
            pool_->free(address, std::max<std::size_t>(size, 1));
        } else {
            context_.api.cuStreamSynchronize(context_.stream);
            context_.api.cuMemFree_v2(address);
        }
    }

private:
    const Context& context_;
    Pool* pool_;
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

    /// Waking from sleep can take half a millisecond, so it polls until that would not matter.
    void wait() override {
        const Context::Current current(context_);
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
        while (std::chrono::steady_clock::now() < deadline) {
            if (is_reached()) return;
        }
        sleep();
    }

    void sleep() override {
        const Context::Current current(context_);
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
    status_words = {
        static_cast<std::uint32_t*>(allocate_mapped(status_word_count * sizeof(std::uint32_t))),
        status_word_count};
    int has_pools = 0;
    api.cuDeviceGetAttribute(&has_pools, Attribute::has_memory_pools, device);
    if (has_pools != 0) pool_ = std::make_unique<Pool>(api, device, stream);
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
    const Result result = pool_ != nullptr ? pool_->allocate(address, at_least_one)
                                           : api.cuMemAlloc_v2(&address, at_least_one);
    if (result == out_of_memory) {
        fail(ErrorKind::device, "the GPU has no memory for an array of {} bytes", bytes);
    }
    api.check(result, "allocate memory");
    return std::make_unique<DeviceMemory>(*this, address, bytes, pool_.get());
}

void* Context::allocate_mapped(std::size_t bytes) const {
    const Current current(*this);
    void* pointer = nullptr;
    api.check(api.cuMemHostAlloc(&pointer, bytes, host_memory_mapped), "allocate pinned memory");
    return pointer;
}

std::unique_ptr<Fence> Context::make_fence() const {
    return std::make_unique<EventFence>(*this);
}

}  // namespace fw::devices::cuda
