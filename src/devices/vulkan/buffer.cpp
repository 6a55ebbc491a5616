#include "devices/vulkan/buffer.h"

#include <algorithm>
#include <set>

#include "support/fail.h"

namespace fw::devices::vulkan {
namespace {

/// The runtime has copy engines for larger copies.
constexpr std::size_t staging_bytes = 4 << 20;

class QueueCopyEngine final : public CopyEngine {
public:
    QueueCopyEngine(Context& context, Transfers& transfers)
        : context_(context), transfers_(transfers) {}

    void send(const Copy& copy) override {
        last_ = transfers_.copy(Buffer::of(*copy.pinned), copy.host.data() - copy.pinned->on_host,
                                Buffer::of(copy.memory), copy.address - copy.memory.address,
                                copy.host.size());
    }
    void fetch(const Copy& copy) override {
        last_ = transfers_.copy(Buffer::of(copy.memory), copy.address - copy.memory.address,
                                Buffer::of(*copy.pinned), copy.host.data() - copy.pinned->on_host,
                                copy.host.size());
    }
    void wait() override { context_.wait_for(last_); }

private:
    Context& context_;
    Transfers& transfers_;
    std::uint64_t last_ = 0;
};

}  // namespace

std::vector<std::uint32_t> memory_types(const VkPhysicalDeviceMemoryProperties& memory,
                                        std::uint32_t allowed, Buffer::Place place) {
    constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    constexpr VkMemoryPropertyFlags mapped =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    constexpr VkMemoryPropertyFlags cached = mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    // The host reads uncached memory many times more slowly, and on AMD's integrated GPUs no type
    // is both local and cached.
    const std::vector wishes = place == Buffer::Place::unified
                                   ? std::vector{cached | local, cached, mapped | local, mapped}
                               : place == Buffer::Place::host
                                   ? std::vector{cached, mapped}
                                   : std::vector<VkMemoryPropertyFlags>{local};
    const std::span all(memory.memoryTypes, memory.memoryTypeCount);
    std::vector<std::uint32_t> types;
    std::set<std::uint32_t> heaps;
    for (const VkMemoryPropertyFlags flags : wishes) {
        for (std::uint32_t i = 0; i < all.size(); ++i) {
            if ((allowed >> i & 1) == 0 || (all[i].propertyFlags & flags) != flags) continue;
            if (heaps.insert(all[i].heapIndex).second) types.push_back(i);
            break;
        }
    }
    if (types.empty()) fail(ErrorKind::device, "the Vulkan device has no suitable kind of memory");
    return types;
}

std::unique_ptr<Buffer> Buffer::allocate(Context& context, std::size_t bytes, Place place) {
    const Instance& vk = context.vk;
    const std::shared_ptr<Parts> parts(new Parts, [&context](const Parts* doomed) {
        context.retire([&context, made = *doomed] {
            context.vk.vkDestroyBuffer(context.device, made.buffer, nullptr);
            context.vk.vkFreeMemory(context.device, made.memory, nullptr);
        });
        delete doomed;
    });
    auto info = blank<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    info.size = std::max<std::size_t>(bytes, 1);
    info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    check(vk.vkCreateBuffer(context.device, &info, nullptr, &parts->buffer), "create a buffer");

    VkMemoryRequirements needs{};
    vk.vkGetBufferMemoryRequirements(context.device, parts->buffer, &needs);
    auto addressable =
        blank<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    addressable.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    auto request = blank<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    request.pNext = &addressable;
    request.allocationSize = needs.size;
    const auto try_type = [&](std::uint32_t type) {
        request.memoryTypeIndex = type;
        return vk.vkAllocateMemory(context.device, &request, nullptr, &parts->memory);
    };
    const std::vector types = memory_types(context.adapter.memory, needs.memoryTypeBits, place);
    VkResult result = try_type(types[0]);
    if (result != VK_SUCCESS) context.finish();
    for (const std::uint32_t type : types) {
        if (result != VK_SUCCESS) result = try_type(type);
    }
    check(result, "allocate an array");
    check(vk.vkBindBufferMemory(context.device, parts->buffer, parts->memory, 0), "bind memory");
    if (place != Place::device) {
        check(vk.vkMapMemory(context.device, parts->memory, 0, VK_WHOLE_SIZE, 0, &parts->mapped),
              "map memory");
    }
    auto where = blank<VkBufferDeviceAddressInfo>(VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
    where.buffer = parts->buffer;
    return std::make_unique<Buffer>(parts, vk.vkGetBufferDeviceAddress(context.device, &where),
                                    bytes);
}

Transfers::Transfers(Context& context, bool is_unified)
    : context_(context),
      staging_(is_unified ? nullptr
                          : Buffer::allocate(context, staging_bytes, Buffer::Place::host)) {}

std::unique_ptr<CopyEngine> Transfers::make_copy_engine() {
    return std::make_unique<QueueCopyEngine>(context_, *this);
}

std::uint64_t Transfers::copy(const Buffer& from, std::size_t from_offset, const Buffer& to,
                              std::size_t to_offset, std::size_t bytes) {
    const VkBufferCopy region{from_offset, to_offset, bytes};
    return context_.submit([&](VkCommandBuffer commands) {
        context_.vk.vkCmdCopyBuffer(commands, from.handle(), to.handle(), 1, &region);
    });
}

void Transfers::write(const Buffer& to, std::size_t offset, std::span<const std::byte> from) {
    if (!staging_) {
        context_.finish();
        std::ranges::copy(from, to.on_host + offset);
        return;
    }
    const std::scoped_lock lock(mutex_);
    for (std::size_t done = 0; done < from.size(); done += staging_bytes) {
        const std::size_t bytes = std::min(staging_bytes, from.size() - done);
        std::copy_n(&from[done], bytes, staging_->on_host);
        context_.wait_for(copy(*staging_, 0, to, offset + done, bytes));
    }
}

void Transfers::read(const Buffer& from, std::size_t offset, std::span<std::byte> to) {
    if (!staging_) {
        context_.finish();
        std::copy_n(from.on_host + offset, to.size(), to.data());
        return;
    }
    const std::scoped_lock lock(mutex_);
    for (std::size_t done = 0; done < to.size(); done += staging_bytes) {
        const std::size_t bytes = std::min(staging_bytes, to.size() - done);
        context_.wait_for(copy(from, offset + done, *staging_, 0, bytes));
        std::copy_n(staging_->on_host, bytes, &to[done]);
    }
}

}  // namespace fw::devices::vulkan
