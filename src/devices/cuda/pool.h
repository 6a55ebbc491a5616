#pragma once

#include <mutex>
#include "devices/cuda/driver_api.h"

namespace fw::devices::cuda {

/// Memory that is allocated and freed in the order of a stream. The driver's own pool gives all its
/// spare memory back at every wait, and getting it again can take longer than the kernel that needs
/// it. This one keeps up to a sixteenth of the GPU's.
class Pool {
public:
    Pool(const DriverApi& api, int device, Handle stream);

    Result allocate(Address& address, std::size_t bytes);
    void free(Address address, std::size_t bytes);

private:
    void note_use(std::int64_t change);

    const DriverApi& api_;
    Handle stream_;
    Handle pool_ = nullptr;
    std::size_t most_spare_ = 0;
    std::mutex mutex_;
    std::size_t in_use_ = 0;
    std::size_t threshold_ = 0;
};

}  // namespace fw::devices::cuda
