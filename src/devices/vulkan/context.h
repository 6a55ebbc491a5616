#pragma once

#include <array>
#include <deque>
#include <functional>
#include <mutex>

#include "devices/device.h"
#include "devices/vulkan/instance.h"

namespace fw::devices::vulkan {

/// What a physical device is and offers.
struct Adapter {
    Adapter(const Instance& instance, VkPhysicalDevice physical);

    /// What it would need to be of use, or nothing. Kernels reach their arrays by 64-bit address,
    /// and the queue counts with a timeline.
    std::string lacking() const;

    const Instance& vk;
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties{};
    VkPhysicalDeviceFeatures features{};
    VkPhysicalDeviceVulkan11Features features_11{};
    VkPhysicalDeviceVulkan12Features features_12{};
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{};
    VkPhysicalDeviceMemoryProperties memory{};
    std::vector<VkExtensionProperties> extensions;
    /// As in codegen::source::VulkanExtras.
    int subgroup_size = 1;
    VkDeviceSize largest_allocation = 0;
    std::optional<VkDriverId> driver;
};

/// A logical device and its one queue. They last as long as the process.
class Context {
public:
    Context(const Adapter& physical, const Device& owning_device);

    /// Queues commands behind all earlier ones, and returns their place in the queue.
    std::uint64_t submit(FunctionRef<void(VkCommandBuffer)> record);
    std::uint64_t last_submitted();
    bool has_finished(std::uint64_t place) const;
    void wait_for(std::uint64_t place) const;
    /// Waits for all, and frees what was waiting to be.
    void finish();

    /// Calls `destroy` once all that is queued now has finished.
    void retire(std::function<void()> destroy);

    const Adapter& adapter;
    const Instance& vk;
    VkDevice device = VK_NULL_HANDLE;
    /// Of every kernel: push constants, and nothing else.
    VkPipelineLayout layout = VK_NULL_HANDLE;

private:
    void create_device(std::uint32_t family);
    void collect();

    const Device& owner_;
    const bool is_discrete_ = adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    std::mutex mutex_;
    VkQueue queue_ = VK_NULL_HANDLE;
    VkSemaphore timeline_ = VK_NULL_HANDLE;
    std::uint64_t submitted_ = 0;
    std::array<VkCommandBuffer, 256> commands_{};
    std::deque<std::pair<std::uint64_t, std::function<void()>>> retired_;
};

/// Makes all earlier writes visible to all later commands, and to the host.
void barrier(const Instance& vk, VkCommandBuffer commands);

}  // namespace fw::devices::vulkan
