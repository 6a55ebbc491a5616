#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <string>
#include <string_view>
#include <vector>

#include "support/function_ref.h"

namespace fw::devices::vulkan {

// clang-format off
#define FW_VULKAN_FUNCTIONS(X)                                                                     \
    X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceFeatures2) \
    X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceQueueFamilyProperties)             \
    X(vkEnumerateDeviceExtensionProperties) X(vkCreateDevice) X(vkGetDeviceQueue) X(vkQueueSubmit) \
    X(vkCreateSemaphore) X(vkWaitSemaphores) X(vkGetSemaphoreCounterValue) X(vkCreateCommandPool)  \
    X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) X(vkEndCommandBuffer)                      \
    X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer) X(vkCmdUpdateBuffer) X(vkCmdBindPipeline)           \
    X(vkCmdPushConstants) X(vkCmdDispatch) X(vkCreateBuffer) X(vkDestroyBuffer)                    \
    X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory) X(vkBindBufferMemory)     \
    X(vkMapMemory) X(vkGetBufferDeviceAddress) X(vkCreateShaderModule) X(vkDestroyShaderModule)    \
    X(vkCreatePipelineLayout) X(vkCreatePipelineCache) X(vkGetPipelineCacheData)                   \
    X(vkDestroyPipelineCache) X(vkCreateComputePipelines) X(vkDestroyPipeline)                     \
    X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) X(vkDestroyPipelineLayout)      \
    X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) X(vkAllocateDescriptorSets)               \
    X(vkUpdateDescriptorSets) X(vkCmdBindDescriptorSets) X(vkGetPhysicalDeviceProperties2)
// clang-format on

/// The process's one instance, and its functions. With FLOPWISE_VULKAN_VALIDATE set, it has the
/// validation layer, whose messages become warnings.
struct Instance {
    /// Throws a device error that says what to install.
    Instance();

    VkInstance handle = VK_NULL_HANDLE;
#define FW_DECLARE_VULKAN(name) PFN_##name name = nullptr;
    FW_VULKAN_FUNCTIONS(FW_DECLARE_VULKAN)
#undef FW_DECLARE_VULKAN
};

/// Throws a device error that starts "Vulkan could not", then `action`.
void check(VkResult result, const char* action);

/// Vulkan's structures are mostly zeros.
template <class T>
T blank(VkStructureType type) {
    T structure{};
    structure.sType = type;
    return structure;
}

/// Asks for the count, and then for the items.
template <class T>
std::vector<T> enumerate(FunctionRef<void(std::uint32_t*, T*)> query) {
    std::uint32_t count = 0;
    query(&count, nullptr);
    std::vector<T> items(count);
    query(&count, items.data());
    items.resize(count);
    return items;
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

}  // namespace fw::devices::vulkan
