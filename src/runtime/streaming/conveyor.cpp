#include "runtime/streaming/conveyor.h"

#include <bit>
#include <utility>

#include "devices/host/host_device.h"
#include "runtime/registry.h"
#include "runtime/streaming/host_copy.h"
#include "runtime/streaming/shared_arrays.h"
#include "support/arithmetic.h"

namespace fw::runtime {

// A power of two lets jobs of many sizes share their pinned memory, which is slow to allocate.
Conveyor::Conveyor(Queue& queue, std::size_t chunk_bytes, std::size_t all_bytes)
    : queue_(queue),
      features_(queue.device.features),
      staging_bytes_(std::bit_ceil(std::max<std::size_t>(chunk_bytes, alignment))),
      is_long_(all_bytes >= long_job_bytes) {
    queue.finish();
}

Conveyor::~Conveyor() {
    if (is_idle_) return;
    try {
        for (const Bay& bay : bays_) {
            if (bay.courier) bay.courier->wait();
        }
        queue_.finish();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): another is on its way
    }
}

Conveyor::Counter Conveyor::counter_for(const Parcel& parcel, Bay& bay) {
    const auto at = [&](const std::byte* begin) {
        Array array = parcel.on_device;
        array.storage = nullptr;
        array.origin += devices::host_address(begin) - array.extent().begin;
        return array;
    };
    const devices::Memory& memory = *parcel.on_device.memory();
    if (features_.has_unified_memory)
        return {at(memory.on_host + (parcel.on_device.extent().begin - memory.address))};
    if (parcel.host.strides == parcel.on_device.strides) {
        const auto pinned = shared_memory_under(queue_, parcel.host);
        if (pinned || !features_.pins_memory) return {parcel.host, pinned.get()};
    }
    if (!bay.staging)
        bay.staging = (features_.pins_memory ? queue_.pinned : cpu_queue().allocator)
                          .allocate(staging_bytes_);
    const devices::Memory* pinned = features_.pins_memory ? bay.staging.get() : nullptr;
    const std::byte* first =
        pinned != nullptr ? pinned->on_host : devices::host_pointer(bay.staging->address);
    const std::size_t offset = bay.staged_bytes;
    bay.staged_bytes += rounded_up(static_cast<std::int64_t>(parcel.host.bytes()), alignment);
    return {at(first + offset), pinned};
}

void Conveyor::carry(std::vector<Parcel> parcels, FunctionRef<Event()> launch) {
    Bay& bay = bays_[carried_++ % depth];
    empty(bay);
    is_idle_ = false;
    if (!bay.courier && !features_.has_unified_memory) bay.courier = queue_.device.make_courier();
    std::vector<devices::Copy> fetches;
    for (Parcel& parcel : parcels) {
        const auto [counter, pinned] = counter_for(parcel, bay);
        const bool is_direct = counter.origin == parcel.host.origin;
        const devices::Copy copy{*parcel.on_device.memory(),
                                 parcel.on_device.extent().begin,
                                 pinned,
                                 {devices::host_pointer(counter.extent().begin), counter.bytes()}};
        if (parcel.is_sent && !is_direct) copy_on_host(parcel.host, counter, is_long_);
        if (parcel.is_sent && bay.courier) bay.courier->send(copy);
        if (parcel.is_fetched && bay.courier) fetches.push_back(copy);
        if (parcel.is_fetched && !is_direct)
            bay.to_unpack.emplace_back(counter, std::move(parcel.host));
    }
    bay.event = launch();
    for (const devices::Copy& copy : fetches) bay.courier->fetch(copy);
}

void Conveyor::empty(Bay& bay) const {
    wait(std::exchange(bay.event, nullptr));
    if (bay.courier) bay.courier->wait();
    for (const auto& [counter, host] : std::exchange(bay.to_unpack, {}))
        copy_on_host(counter, host, is_long_);
    bay.staged_bytes = 0;
}

void Conveyor::finish() {
    for (int i = 0; i < depth; ++i) empty(bays_[(carried_ + i) % depth]);
    is_idle_ = true;
}

}  // namespace fw::runtime
