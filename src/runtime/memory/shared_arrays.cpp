#include "runtime/memory/shared_arrays.h"

#include <map>
#include <utility>

#include "devices/host/host_device.h"
#include "runtime/queue/registry.h"

namespace fw::runtime {
namespace {

struct SharedBlock {
    const Queue* queue;
    std::shared_ptr<devices::Memory> memory;
};

/// By their host addresses, since a caller may pass a bare pointer into one. A BriefLock guards it.
std::map<std::int64_t, SharedBlock, std::greater<>>& shared_blocks() {
    return immortal<std::map<std::int64_t, SharedBlock, std::greater<>>>();
}

/// The host's view of a block, which is listed for as long as this lasts.
class SharedMemory final : public devices::Memory {
public:
    explicit SharedMemory(SharedBlock block)
        : Memory(devices::host_address(block.memory->on_host), block.memory->size),
          kept_(block.memory) {
        const BriefLock lock;
        shared_blocks().emplace(address, std::move(block));
    }
    ~SharedMemory() override {
        const BriefLock lock;
        shared_blocks().erase(address);
    }

private:
    std::shared_ptr<Memory> kept_;
};

}  // namespace

Array allocate_shared(Queue& queue, DType type, const Axes& shape) {
    const Features& features = queue.device.features;
    const std::size_t bytes = count_elements(shape.all()) * size_of(type);
    if (bytes == 0 || bytes > queue.device.limits.most_array_bytes ||
        (!features.has_unified_memory && !features.pins_memory))
        return Array::allocate(cpu_queue(), type, shape);
    queue.device.require_usable();
    SharedBlock block{&queue,
                      (features.pins_memory ? queue.pinned : queue.allocator).allocate(bytes)};
    // Its last owner's launches may still be queued.
    if (features.has_unified_memory) queue.finish();
    return Array::over(cpu_queue(), std::make_shared<SharedMemory>(std::move(block)), type, shape);
}

std::shared_ptr<devices::Memory> shared_memory_under(const Queue& queue, const Array& host) {
    const Extent extent = host.extent();
    const BriefLock lock;
    const auto below = shared_blocks().lower_bound(extent.begin);
    if (below == shared_blocks().end()) return nullptr;
    const auto& [start, block] = *below;
    return block.queue == &queue && std::cmp_less_equal(extent.end - start, block.memory->size)
               ? block.memory
               : nullptr;
}

std::optional<Array> share(Queue& queue, const Array& host, bool is_alone) {
    // Mapping pages for a GPU takes calls to the system.
    constexpr std::size_t fewest_bytes = 256 << 10;
    if (!queue.device.features.has_unified_memory || host.origin % size_of(host.type) != 0)
        return std::nullopt;
    const Extent extent = host.extent();
    std::shared_ptr<devices::Memory> memory = shared_memory_under(queue, host);
    if (!memory && is_alone && extent.bytes() >= fewest_bytes)
        memory = queue.device.share({devices::host_pointer(extent.begin), extent.bytes()});
    if (!memory) return std::nullopt;
    Array view = host;
    view.origin += memory->address - devices::host_address(memory->on_host);
    view.storage = std::make_shared<Storage>(Storage{queue, std::move(memory)});
    if (host.storage) view.storage->taint = host.storage->taint;
    return view;
}

}  // namespace fw::runtime
