#include "runtime/memory/copy_pipeline.h"

#include <bit>
#include <utility>

#include "devices/host/host_device.h"
#include "runtime/memory/host_copy.h"
#include "runtime/memory/shared_arrays.h"
#include "runtime/queue/registry.h"
#include "support/arithmetic.h"

namespace fw::runtime {

// A power of two lets jobs of many sizes share their pinned memory, which is slow to allocate.
CopyPipeline::CopyPipeline(Queue& queue, std::size_t chunk_bytes, std::size_t all_bytes)
    : queue_(queue),
      features_(queue.device.features),
      staging_bytes_(std::bit_ceil(std::max<std::size_t>(chunk_bytes, alignment))),
      is_long_(all_bytes >= long_job_bytes) {
    queue.finish();
}

CopyPipeline::~CopyPipeline() {
    if (is_idle_) return;
    try {
        for (const Slot& slot : slots_) {
            if (slot.engine) slot.engine->wait();
        }
        queue_.finish();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): another is on its way
    }
}

CopyPipeline::HostBuffer CopyPipeline::buffer_for(const Transfer& transfer, Slot& slot) {
    const auto at = [&](const std::byte* begin) {
        Array array = transfer.on_device;
        array.storage = nullptr;
        array.origin += devices::host_address(begin) - array.extent().begin;
        return array;
    };
    const devices::Memory& memory = *transfer.on_device.memory();
    if (features_.has_unified_memory)
        return {at(memory.on_host + (transfer.on_device.extent().begin - memory.address))};
    if (!transfer.receive && transfer.host.strides == transfer.on_device.strides) {
        const auto pinned = shared_memory_under(queue_, transfer.host);
        if (pinned || !features_.pins_memory) return {transfer.host, pinned.get()};
    }
    if (!slot.staging)
        slot.staging = (features_.pins_memory ? queue_.pinned : cpu_queue().allocator)
                           .allocate(staging_bytes_);
    const devices::Memory* pinned = features_.pins_memory ? slot.staging.get() : nullptr;
    const std::byte* first =
        pinned != nullptr ? pinned->on_host : devices::host_pointer(slot.staging->address);
    const std::size_t offset = slot.staged_bytes;
    slot.staged_bytes += rounded_up(static_cast<std::int64_t>(transfer.host.bytes()), alignment);
    return {at(first + offset), pinned};
}

void CopyPipeline::push(std::vector<Transfer> transfers, FunctionRef<Event()> launch) {
    Slot& slot = slots_[pushed_++ % depth];
    empty(slot);
    is_idle_ = false;
    if (!slot.engine && !features_.has_unified_memory)
        slot.engine = queue_.device.make_copy_engine();
    std::vector<devices::Copy> fetches;
    for (Transfer& transfer : transfers) {
        const auto [buffer, pinned] = buffer_for(transfer, slot);
        const bool is_direct = !transfer.receive && buffer.origin == transfer.host.origin;
        const devices::Copy copy{*transfer.on_device.memory(),
                                 transfer.on_device.extent().begin,
                                 pinned,
                                 {devices::host_pointer(buffer.extent().begin), buffer.bytes()}};
        if (transfer.is_sent && !is_direct) copy_on_host(transfer.host, buffer, is_long_);
        if (transfer.is_sent && slot.engine) slot.engine->send(copy);
        if (transfer.is_fetched && slot.engine) fetches.push_back(copy);
        if (transfer.is_fetched && !is_direct)
            slot.to_unpack.emplace_back(buffer, std::move(transfer));
    }
    slot.event = launch();
    for (const devices::Copy& copy : fetches) slot.engine->fetch(copy);
}

void CopyPipeline::empty(Slot& slot) const {
    wait(std::exchange(slot.event, nullptr));
    if (slot.engine) slot.engine->wait();
    for (const auto& [buffer, transfer] : std::exchange(slot.to_unpack, {}))
        transfer.receive ? transfer.receive(buffer) : copy_on_host(buffer, transfer.host, is_long_);
    slot.staged_bytes = 0;
}

void CopyPipeline::finish() {
    for (int i = 0; i < depth; ++i) empty(slots_[(pushed_ + i) % depth]);
    is_idle_ = true;
}

}  // namespace fw::runtime
