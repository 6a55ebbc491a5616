#include "devices/cuda/pool.h"

namespace fw::devices::cuda {

Pool::Pool(const DriverApi& api, int device, Handle stream) : api_(api), stream_(stream) {
    const PoolProperties properties{.device = device};
    api.check(api.cuMemPoolCreate(&pool_, &properties), "create a memory pool");
    api.check(api.cuDeviceTotalMem_v2(&most_spare_, device), "measure the GPU's memory");
    most_spare_ /= 16;
}

Result Pool::allocate(Address& address, std::size_t bytes) {
    const Result result = api_.cuMemAllocFromPoolAsync(&address, bytes, pool_, stream_);
    if (result == success) note_use(static_cast<std::int64_t>(bytes));
    return result;
}

void Pool::free(Address address, std::size_t bytes) {
    api_.cuMemFreeAsync(address, stream_);
    note_use(-static_cast<std::int64_t>(bytes));
}

/// The driver's threshold counts the memory in use too, so it follows that, in coarse steps.
void Pool::note_use(std::int64_t change) {
    const std::scoped_lock lock(mutex_);
    in_use_ += change;
    const std::size_t step = most_spare_ / 8;
    const std::size_t wanted = (in_use_ + most_spare_) / step * step;
    if (wanted == threshold_) return;
    threshold_ = wanted;
    api_.cuMemPoolSetAttribute(pool_, pool_release_threshold, &threshold_);
}

}  // namespace fw::devices::cuda
