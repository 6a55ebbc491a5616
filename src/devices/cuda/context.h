#pragma once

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
    class Current {
    public:
        explicit Current(const Context& context) noexcept;
        ~Current();
        Current(const Current&) = delete;
        Current& operator=(const Current&) = delete;

    private:
        const DriverApi& api_;
        bool pushed_ = false;
    };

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
    Handle context_ = nullptr;
    unsigned generation_;
    /// Null if the GPU has none.
    std::unique_ptr<Pool> pool_;
};

}  // namespace fw::devices::cuda
