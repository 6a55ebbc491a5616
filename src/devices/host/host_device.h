#pragma once

#include "devices/device.h"

namespace fw::devices {

inline std::byte* host_pointer(std::int64_t address) {
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline std::int64_t host_address(const void* pointer) {
    return reinterpret_cast<std::intptr_t>(pointer);
}

std::unique_ptr<Memory> allocate_on_host(std::size_t bytes);

/// What the devices that run on the host's own cores and memory have in common.
class HostDevice : public Device {
public:
    explicit HostDevice(Target usual = {}) : Device(std::move(usual)) {
        features.can_print = true;
        limits.memory_bytes = physical_memory();
        limits.most_spare_bytes = 256 << 20;
    }

    bool is_host() const final { return true; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) final { return allocate_on_host(bytes); }
    void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) final;
    void read(const Memory& from, std::int64_t address, std::span<std::byte> to) final;
    void copy(const Memory& to, const Memory& from, std::int64_t address) final;
    std::unique_ptr<Fence> make_fence() final { return nullptr; }
    std::span<std::uint32_t> status_words() final { return {}; }
};

}  // namespace fw::devices
