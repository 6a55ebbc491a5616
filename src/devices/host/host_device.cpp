#include "devices/host/host_device.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "support/fail.h"

namespace fw::devices {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = 2 << 20;

class HostMemory final : public Memory {
public:
    using Memory::Memory;
    ~HostMemory() override { std::free(host_pointer(address)); }
};

}  // namespace

std::unique_ptr<Memory> allocate_on_host(std::size_t bytes) {
    const bool is_large = bytes >= 2 * huge_page;
    void* pointer = nullptr;
    if (posix_memalign(&pointer, is_large ? huge_page : cache_line, std::max(bytes, cache_line)) !=
        0) {
        fail(ErrorKind::device, "the host has no memory for an array of {} bytes", bytes);
    }
#if defined(MADV_HUGEPAGE)
    // The first touch of 4 KiB pages costs more than most kernels do.
    if (is_large) madvise(pointer, bytes, MADV_HUGEPAGE);
#endif
    return std::make_unique<HostMemory>(host_address(pointer), bytes);
}

void HostDevice::write(const Memory& /*to*/, std::int64_t address,
                       std::span<const std::byte> from) {
    std::ranges::copy(from, host_pointer(address));
}

void HostDevice::read(const Memory& /*from*/, std::int64_t address, std::span<std::byte> to) {
    std::copy_n(host_pointer(address), to.size(), to.data());
}

void HostDevice::copy(const Memory& to, const Memory& from, std::int64_t address) {
    read(from, address, {host_pointer(to.address), to.size});
}

}  // namespace fw::devices
