#pragma once

#include "devices/metal/context.h"

namespace fw::devices::metal {

/// Memory that the host sees too. Addresses are offsets in it. A command buffer retains those that
/// it uses.
class Buffer : public Memory {
public:
    Buffer(const Api& api, Owned handle, std::int64_t first_address, std::size_t bytes);

    static Id of(const Memory& memory) { return static_cast<const Buffer&>(memory).handle_.get(); }
    static std::byte* at(const Memory& memory, std::int64_t address) {
        return memory.on_host + (address - memory.address);
    }

private:
    Owned handle_;
};

std::unique_ptr<Memory> allocate_buffer(const Context& context, std::size_t bytes);
/// A buffer over the pages that hold those bytes, or null if Metal will not take them.
std::unique_ptr<Memory> wrap_pages(Context& context, std::span<std::byte> host);
/// As Device::copy.
void copy_buffer(Context& context, const Memory& to, const Memory& from, std::int64_t address);

}  // namespace fw::devices::metal
