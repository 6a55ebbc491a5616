#pragma once

#include "runtime/queue/queue.h"

namespace fw::runtime {

/// A piece of a host array, and its place on the device, which has the same shape and no gaps.
struct Transfer {
    Array host;
    Array on_device;
    bool is_sent;
    bool is_fetched;
    /// If there is one, it is shown what was fetched, and `host` is left alone. They are called in
    /// the order of their chunks and transfers.
    std::function<void(const Array&)> receive = nullptr;
};

/// Moves chunks through a GPU, several at once: while the host's threads pack one into pinned
/// memory or unpack another, the device is copying the rest in, computing and copying them out.
class CopyPipeline {
public:
    /// Chunk `n` may use the device's memory that chunk `n - depth` did.
    static constexpr int depth = 3;
    /// Each transfer's bytes are rounded up to this in a chunk's.
    static constexpr std::int64_t alignment = 256;

    /// Waits for the queue, so the device's memory must be allocated by then.
    CopyPipeline(Queue& queue, std::size_t chunk_bytes, std::size_t all_bytes);
    /// Leaves nothing running.
    ~CopyPipeline();
    CopyPipeline(const CopyPipeline&) = delete;
    CopyPipeline& operator=(const CopyPipeline&) = delete;

    /// These two throw the failure of an earlier chunk's launch.
    void push(std::vector<Transfer> transfers, FunctionRef<Event()> launch);
    void finish();

private:
    struct Slot {
        std::unique_ptr<devices::CopyEngine> engine;
        std::shared_ptr<devices::Memory> staging;
        std::size_t staged_bytes = 0;
        Event event;
        /// Each with the place where it arrives.
        std::vector<std::pair<Array, Transfer>> to_unpack;
    };

    /// Where the host leaves a transfer for the device, or finds it.
    struct HostBuffer {
        Array array;
        const devices::Memory* pinned = nullptr;
    };

    HostBuffer buffer_for(const Transfer& transfer, Slot& slot);
    void empty(Slot& slot) const;

    Queue& queue_;
    const Features& features_;
    std::size_t staging_bytes_;
    bool is_long_;
    std::array<Slot, depth> slots_;
    std::size_t pushed_ = 0;
    bool is_idle_ = true;
};

}  // namespace fw::runtime
