#include "devices/metal/context.h"
#include "support/fail.h"

namespace fw::devices::metal {
namespace {

class Marker final : public Fence {
public:
    explicit Marker(Context& context) : context_(context) {}

    void record() override { number_ = context_.submitted(); }
    bool is_reached() override { return context_.has_finished(number_); }
    void wait() override { context_.wait(number_); }

private:
    Context& context_;
    std::uint64_t number_ = 0;
};

}  // namespace

Context::Context(const Api& functions, const Device& owning_device, Id metal_device)
    : api(functions), owner(owning_device), device(metal_device) {
    constexpr std::size_t words = 1024;
    const Pool pool(api.runtime);
    queue_ = api.new_queue(device);
    status_buffer =
        api.new_buffer(device, words * sizeof(std::uint32_t), MTLResourceStorageModeShared);
    if (!queue_ || !status_buffer) fail(ErrorKind::device, "Metal could not create a queue");
    status_words = {static_cast<std::uint32_t*>(api.contents_of(status_buffer.get())), words};
    watch_for_exit();
}

void Context::submit(FunctionRef<void(Id)> encode) {
    const Pool pool(api.runtime);
    const std::scoped_lock lock(mutex_);
    retire();
    Id commands = api.command_buffer(queue_.get());
    if (commands == nullptr) fail(ErrorKind::device, "Metal could not create a command buffer");
    encode(commands);
    api.commit(commands);
    pending_.push_back(api.runtime.retain(commands));
}

void Context::dispatch(Id pipeline, Size groups, Size group_size, FunctionRef<void(Id)> bind) {
    submit([&](Id commands) {
        Id encoder = api.compute_encoder(commands);
        if (encoder == nullptr) fail(ErrorKind::device, "Metal could not create an encoder");
        api.set_pipeline(encoder, pipeline);
        bind(encoder);
        api.dispatch(encoder, groups, group_size);
        api.end_encoding(encoder);
    });
}

std::uint64_t Context::submitted() {
    const std::scoped_lock lock(mutex_);
    return retired_ + pending_.size();
}

bool Context::has_finished(std::uint64_t number) {
    const Pool pool(api.runtime);
    const std::scoped_lock lock(mutex_);
    retire();
    return retired_ >= number;
}

void Context::wait(std::uint64_t number) {
    const Pool pool(api.runtime);
    std::unique_lock lock(mutex_);
    for (retire(); retired_ < number; retire()) {
        const Owned oldest = pending_.front();
        lock.unlock();
        api.wait_for(oldest.get());
        lock.lock();
    }
}

void Context::retire() {
    for (; !pending_.empty(); pending_.pop_front(), ++retired_) {
        Id oldest = pending_.front().get();
        // The rest must not outlive the host memory that they may have been lent.
        if (!failure_.empty()) api.wait_for(oldest);
        const UInt status = api.status_of(oldest);
        if (status < MTLCommandBufferStatusCompleted) break;
        if (status == MTLCommandBufferStatusError && failure_.empty())
            failure_ = api.message_of(api.error_of(oldest));
    }
    if (!failure_.empty())
        fail(ErrorKind::device,
             "Metal could not finish its work, so this process cannot use the GPU again: {}",
             failure_);
}

std::unique_ptr<Fence> make_marker(Context& context) {
    return std::make_unique<Marker>(context);
}

}  // namespace fw::devices::metal
