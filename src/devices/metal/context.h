#pragma once

#include <deque>
#include <mutex>
#include "devices/device.h"
#include "devices/metal/api.h"

namespace fw::devices::metal {

/// One device's queue. It lasts as long as the process.
class Context {
public:
    Context(const Api& functions, const Device& owning_device, Id metal_device);

    const Api& api;
    const Device& owner;
    Object* const device;
    /// Kernels and the host both see these words.
    Owned status_buffer;
    std::span<std::uint32_t> status_words;

    /// Commits a command buffer of its own, so that none runs for longer than one launch does.
    /// `encode` must end any encoder that it makes, and so must not throw between.
    void submit(FunctionRef<void(Id commands)> encode);
    /// The same, for a dispatch of a pipeline whose arguments `bind` sets.
    void dispatch(Id pipeline, Size groups, Size group_size, FunctionRef<void(Id encoder)> bind);

    /// The number of the last command buffer. They count from 1.
    std::uint64_t submitted();
    /// These throw once any command buffer has failed, for no array can be trusted after that.
    bool has_finished(std::uint64_t number);
    void wait(std::uint64_t number);
    void finish() { wait(submitted()); }

private:
    /// Lets go of those that have ended. It needs the lock and a Pool.
    void retire();

    Owned queue_;
    std::mutex mutex_;
    std::deque<Owned> pending_;
    std::uint64_t retired_ = 0;
    std::string failure_;
};

std::unique_ptr<Fence> make_marker(Context& context);

}  // namespace fw::devices::metal
