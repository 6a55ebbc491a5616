#include "devices/cuda/context.h"

#include <algorithm>
#include <bit>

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

class PinnedMemory final : public Memory {
public:
    PinnedMemory(const Context& context, std::size_t bytes)
        : Memory(0, bytes,
                 static_cast<std::byte*>(context.allocate_mapped(std::max<std::size_t>(bytes, 1)))),
          context_(context) {}

    ~PinnedMemory() override {
        if (!context_.is_alive()) return;
        const Context::Current current(context_);
        context_.api.cuMemFreeHost(on_host);
    }

private:
    const Context& context_;
};

}  // namespace

Context::Context(const DriverApi& driver, int device)
    : api(driver), generation_(fork_generation()) {
    api.check(api.cuDevicePrimaryCtxRetain(&context_, device), "open the GPU");
    const Current current(*this);
    for (Handle* made : {&stream, &upload_stream, &download_stream})
        api.check(api.cuStreamCreate(made, non_blocking_stream), "create a stream");
    api.check(api.cuEventCreate(&handover_, event_untimed), "create an event");
    status_words = {
        static_cast<std::uint32_t*>(allocate_mapped(status_word_count * sizeof(std::uint32_t))),
        status_word_count};
    int has_pools = 0;
    api.cuDeviceGetAttribute(&has_pools, Attribute::has_memory_pools, device);
    if (has_pools != 0) pool_ = std::make_unique<Pool>(api, device, stream);
    watch_for_exit();
}

// If this fails, so does the call that needed the context, and that one is checked.
Context::Pushed::Pushed(const Context& context) noexcept : api_(context.api) {
    Handle current = nullptr;
    api_.cuCtxGetCurrent(&current);
    is_pushed_ =
        current != context.context_ && api_.cuCtxPushCurrent_v2(context.context_) == success;
}

Context::Pushed::~Pushed() {
    Handle popped = nullptr;
    if (is_pushed_) api_.cuCtxPopCurrent_v2(&popped);
}

Context::Current::Current(const Context& context) noexcept : context_(context), pushed_(context) {
    if (!context.is_behind_) return;
    const std::scoped_lock lock(context.visits_);
    context.catch_up();
}

void Context::catch_up() const noexcept {
    if (is_behind_) api.cuStreamWaitEvent(stream, handover_, 0);
    is_behind_ = false;
}

void Context::visit(Handle other, FunctionRef<void()> enqueue) const {
    const Pushed pushed(*this);
    const std::scoped_lock lock(visits_);
    // That one name stands for another stream on each thread.
    const bool is_next = !has_own_work_.exchange(false) && other == visited_ &&
                         std::bit_cast<std::uintptr_t>(other) != per_thread_stream;
    if (!is_next) {
        visited_ = nullptr;
        catch_up();
        api.check(api.cuEventRecord(handover_, stream), "record an event");
        api.check(api.cuStreamWaitEvent(other, handover_, 0), "order its streams");
    }
    enqueue();
    api.check(api.cuEventRecord(handover_, other), "record an event");
    visited_ = other;
    is_behind_ = true;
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

std::unique_ptr<Memory> Context::allocate_pinned(std::size_t bytes) const {
    return std::make_unique<PinnedMemory>(*this, bytes);
}

}  // namespace fw::devices::cuda
