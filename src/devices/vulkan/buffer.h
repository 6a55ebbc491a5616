#pragma once

#include "devices/vulkan/context.h"

namespace fw::devices::vulkan {

class Buffer final : public Memory {
public:
    enum class Place : std::uint8_t {
        device,   ///< The device's own, which the host cannot reach.
        unified,  ///< Mapped, on a device whose memory is the host's.
        host,     ///< The host's, mapped, for staging.
    };

    static std::unique_ptr<Buffer> allocate(Context& context, std::size_t bytes, Place place);
    static const Buffer& of(const Memory& memory) { return static_cast<const Buffer&>(memory); }

    /// What has been made so far. Each is destroyed once the queue is done with it.
    struct Parts {
        VkBuffer buffer = VK_NULL_HANDLE;
        VkDeviceMemory memory = VK_NULL_HANDLE;
        void* mapped = nullptr;
    };
    Buffer(std::shared_ptr<Parts> parts, VkDeviceAddress start, std::size_t bytes)
        : Memory(static_cast<std::int64_t>(start), bytes, static_cast<std::byte*>(parts->mapped)),
          parts_(std::move(parts)) {}

    VkBuffer handle() const { return parts_->buffer; }

private:
    std::shared_ptr<Parts> parts_;
};

/// Those among the `allowed` that suit the place: the best, and then others for when its heap is
/// full. Throws a device error if there is none.
std::vector<std::uint32_t> memory_types(const VkPhysicalDeviceMemoryProperties& memory,
                                        std::uint32_t allowed, Buffer::Place place);

/// Moves bytes between the host and arrays: directly where memory is unified, and otherwise through
/// a staging buffer.
class Transfers {
public:
    Transfers(Context& context, bool is_unified);

    Buffer::Place array_place() const {
        return staging_ ? Buffer::Place::device : Buffer::Place::unified;
    }
    void write(const Buffer& to, std::size_t offset, std::span<const std::byte> from);
    void read(const Buffer& from, std::size_t offset, std::span<std::byte> to);
    std::uint64_t copy(const Buffer& from, std::size_t from_offset, const Buffer& to,
                       std::size_t to_offset, std::size_t bytes);

    /// Its copies take their turn in the one queue.
    std::unique_ptr<CopyEngine> make_copy_engine();

private:
    Context& context_;
    std::mutex mutex_;
    std::unique_ptr<Buffer> staging_;
};

}  // namespace fw::devices::vulkan
