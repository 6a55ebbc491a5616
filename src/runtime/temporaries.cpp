#include "runtime/temporaries.h"

#include "runtime/queue.h"

namespace fw::runtime {
namespace {

/// Only this much is kept, and only in blocks of this one size.
constexpr std::size_t block_bytes = 1 << 20;
constexpr std::size_t most_spares = 8;

}  // namespace

Temporaries::~Temporaries() {
    if (lent_.empty()) return;
    const std::scoped_lock lock(queue_.spares_mutex);
    for (const std::shared_ptr<Storage>& storage : lent_) {
        if (queue_.spares.size() < most_spares) queue_.spares.push_back(std::move(storage->memory));
    }
}

Array Temporaries::allocate(DType type, const Axes& shape) {
    if (queue_.is_host || count_elements(shape.all()) * size_of(type) > std::int64_t{block_bytes})
        return Array::allocate(queue_, type, shape);
    queue_.device.require_usable();
    const std::scoped_lock lock(queue_.spares_mutex);
    if (queue_.spares.empty()) queue_.spares.push_back(queue_.device.allocate(block_bytes));
    Array array = Array::over(queue_, std::move(queue_.spares.back()), type, shape);
    queue_.spares.pop_back();
    lent_.push_back(array.storage);
    return array;
}

}  // namespace fw::runtime
