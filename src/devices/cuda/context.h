#pragma once

#include <atomic>
#include <mutex>

#include "devices/cuda/driver_api.h"
#include "devices/cuda/pool.h"
#include "devices/device.h"

namespace fw::devices::cuda {

/// One GPU's primary context, which other CUDA libraries in the process share, and our stream in
/// it. It lasts as long as the process.
class Context {
public:
    Context(const DriverApi& driver, int device);

    /// Makes the context current for a scope, and then gives the thread back the one it had.
    class Pushed {
    public:
        explicit Pushed(const Context& context) noexcept;
        ~Pushed();
        Pushed(const Pushed&) = delete;
        Pushed& operator=(const Pushed&) = delete;

    private:
        const DriverApi& api_;
        bool is_pushed_ = false;
    };

    /// The same, for a scope that may use our stream, which first catches up with any `visit`.
    class Current {
    public:
        explicit Current(const Context& context) noexcept;
        ~Current() { context_.has_own_work_.store(true, std::memory_order_release); }
        Current(const Current&) = delete;
        Current& operator=(const Current&) = delete;

    private:
        const Context& context_;
        const Pushed pushed_;
    };

    /// Queues work on another library's stream, in its place in the order of ours. A run of visits
    /// to one stream never touches ours.
    void visit(Handle other, FunctionRef<void()> enqueue) const;

    /// False at exit and in a forked child, where the driver must not be called even to free
    /// things.
    bool is_alive() const;

    std::unique_ptr<Memory> allocate(std::size_t bytes) const;
    std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) const;

    /// Memory that the GPU reaches by the host's own pointer. Nothing frees it.
    void* allocate_mapped(std::size_t bytes) const;

    void finish() const { api.check(api.cuStreamSynchronize(stream), "finish its work"); }

    const DriverApi& api;
    Handle stream = nullptr;
    /// For copies that run beside it, and beside each other.
    Handle upload_stream = nullptr;
    Handle download_stream = nullptr;
    std::span<std::uint32_t> status_words;

private:
    void catch_up() const noexcept;

    Handle context_ = nullptr;
    unsigned generation_;
    /// Null if the GPU has none.
    std::unique_ptr<Pool> pool_;

    mutable std::mutex visits_;
    /// Marks the end of the last visit, since its stream may be gone by the time that we need it.
    Handle handover_ = nullptr;
    mutable Handle visited_ = nullptr;
    /// Whether our stream has yet to wait for that, and whether it has had work since.
    mutable std::atomic<bool> is_behind_ = false;
    mutable std::atomic<bool> has_own_work_ = false;
};

}  // namespace fw::devices::cuda
