#pragma once

#include <deque>
#include <functional>

#include "devices/device.h"

namespace fw::runtime {

/// Counts a device's memory against the user's limit, and keeps what is freed for the next array of
/// that size, since allocating can take longer than a kernel does. A queue runs in order, so its
/// launches need not wait for the last owner's. It must outlast its memory.
class Allocator {
public:
    using Source = std::function<std::unique_ptr<devices::Memory>(std::size_t)>;

    Allocator(std::string device_id, const Limits& limits, Source source)
        : id_(std::move(device_id)), limits_(limits), source_(std::move(source)) {}

    std::shared_ptr<devices::Memory> allocate(std::size_t bytes);

    /// On the memory in use and the spares together.
    void set_limit(std::size_t bytes);
    /// How much more can be expected to fit.
    std::size_t room() const;

    struct Usage {
        std::size_t in_use = 0;
        std::size_t spare = 0;
    };
    Usage usage() const;

private:
    using Blocks = std::deque<std::unique_ptr<devices::Memory>>;

    /// Counts the bytes as in use, and returns a spare of that size if there is one.
    std::unique_ptr<devices::Memory> reserve(std::size_t bytes);
    std::unique_ptr<devices::Memory> make(std::size_t bytes);
    void release(std::unique_ptr<devices::Memory> memory);
    /// Frees the oldest spares, until the rest fit.
    void trim(std::size_t most_spare_bytes);

    const std::string id_;
    const Limits& limits_;
    const Source source_;
    // A BriefLock guards these.
    std::size_t limit_ = SIZE_MAX;
    Usage usage_;
    Blocks spares_;
};

}  // namespace fw::runtime
