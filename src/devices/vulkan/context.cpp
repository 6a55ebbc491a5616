#include "devices/vulkan/context.h"

#include <algorithm>

#include "codegen/source/dialect.h"
#include "support/fail.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace fw::devices::vulkan {
namespace {

std::uint32_t compute_family(const Adapter& adapter) {
    const auto families = enumerate<VkQueueFamilyProperties>([&](auto... out) {
        adapter.vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, out...);
    });
    const auto family = std::ranges::find_if(
        families, [](const auto& f) { return (f.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
    if (family == families.end()) fail(ErrorKind::device, "the Vulkan device has no compute queue");
    return family - families.begin();
}

/// Links the sets of features, as queries and device creation both want them.
VkPhysicalDeviceFeatures2 chain(const Adapter& adapter, VkPhysicalDeviceVulkan11Features& of_11,
                                VkPhysicalDeviceVulkan12Features& of_12,
                                VkPhysicalDeviceShaderAtomicFloatFeaturesEXT& of_floats) {
    auto all = blank<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    of_11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    of_12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    of_floats.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT;
    all.pNext = &of_11;
    of_11.pNext = &of_12;
    if (has_extension(adapter.extensions, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME))
        of_12.pNext = &of_floats;
    return all;
}

}  // namespace

Adapter::Adapter(const Instance& instance, VkPhysicalDevice physical)
    : vk(instance), handle(physical) {
    vk.vkGetPhysicalDeviceProperties(handle, &properties);
    vk.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
    if (properties.apiVersion < VK_API_VERSION_1_2) return;
    extensions = enumerate<VkExtensionProperties>(
        [&](auto... out) { vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, out...); });
    VkPhysicalDeviceFeatures2 all = chain(*this, features_11, features_12, float_atomics);
    vk.vkGetPhysicalDeviceFeatures2(handle, &all);
    features = all.features;
    auto of_11 = blank<VkPhysicalDeviceVulkan11Properties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    auto of_12 = blank<VkPhysicalDeviceVulkan12Properties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    auto every = blank<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
    every.pNext = &of_11;
    of_11.pNext = &of_12;
    auto sizes = blank<VkPhysicalDeviceSubgroupSizeControlProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    // Without it, a kernel's subgroups may be smaller than the device reports.
    if (has_extension(extensions, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
        of_12.pNext = &sizes;
    vk.vkGetPhysicalDeviceProperties2(handle, &every);
    if ((of_11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0)
        subgroup_size = static_cast<int>(std::max(sizes.minSubgroupSize, 1U));
    largest_allocation = of_11.maxMemoryAllocationSize;
    driver = of_12.driverID;
}

std::string Adapter::lacking() const {
    if (properties.apiVersion < VK_API_VERSION_1_2) return "Vulkan 1.2";
    std::vector<std::string> missing;
    if (features.shaderInt64 == 0) missing.emplace_back("64-bit integers");
    if (features_12.bufferDeviceAddress == 0) missing.emplace_back("buffer addresses");
    if (features_12.timelineSemaphore == 0) missing.emplace_back("timeline semaphores");
    return join(missing, " and ");
}

void barrier(const Instance& vk, VkCommandBuffer commands) {
    auto memory = blank<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    memory.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    memory.dstAccessMask = memory.srcAccessMask | VK_ACCESS_SHADER_READ_BIT |
                           VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT;
    constexpr VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    vk.vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0,
                            nullptr, 0, nullptr);
}

Context::Context(const Adapter& physical, const Device& owning_device)
    : adapter(physical), vk(physical.vk), owner_(owning_device) {
    const std::uint32_t family = compute_family(adapter);
    create_device(family);
    vk.vkGetDeviceQueue(device, family, 0, &queue_);

    auto kind = blank<VkSemaphoreTypeCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    kind.semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE;
    auto semaphore = blank<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
    semaphore.pNext = &kind;
    check(vk.vkCreateSemaphore(device, &semaphore, nullptr, &timeline_), "create a semaphore");

    auto pool = blank<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    pool.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    pool.queueFamilyIndex = family;
    auto buffers =
        blank<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
    buffers.commandBufferCount = commands_.size();
    check(vk.vkCreateCommandPool(device, &pool, nullptr, &buffers.commandPool),
          "create a command pool");
    check(vk.vkAllocateCommandBuffers(device, &buffers, commands_.data()),
          "create command buffers");

    const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                     8 * codegen::source::most_pushed_words};
    auto info = blank<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
    info.pushConstantRangeCount = 1;
    info.pPushConstantRanges = &pushed;
    check(vk.vkCreatePipelineLayout(device, &info, nullptr, &layout), "create a pipeline layout");
    watch_for_exit();
}

void Context::create_device(std::uint32_t family) {
    VkPhysicalDeviceVulkan11Features wanted_11{};
    VkPhysicalDeviceVulkan12Features wanted_12{};
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics = adapter.float_atomics;
    VkPhysicalDeviceFeatures2 wanted = chain(adapter, wanted_11, wanted_12, float_atomics);
    wanted.features.shaderInt64 = wanted_12.bufferDeviceAddress = wanted_12.timelineSemaphore =
        VK_TRUE;
    wanted.features.shaderFloat64 = adapter.features.shaderFloat64;
    wanted_12.shaderBufferInt64Atomics = adapter.features_12.shaderBufferInt64Atomics;
    wanted_12.shaderSharedInt64Atomics = adapter.features_12.shaderSharedInt64Atomics;
    wanted_11.storageBuffer16BitAccess = adapter.features_11.storageBuffer16BitAccess;
    wanted_12.storageBuffer8BitAccess = adapter.features_12.storageBuffer8BitAccess;

    const float priority = 1;
    auto queue = blank<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queue.queueFamilyIndex = family;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    auto info = blank<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    info.pNext = &wanted;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    // A driver that has the first must be told that we know.
    std::vector extensions{"VK_KHR_portability_subset", VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME};
    std::erase_if(extensions,
                  [&](const char* name) { return !has_extension(adapter.extensions, name); });
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
    check(vk.vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the device");
}

std::uint64_t Context::submit(FunctionRef<void(VkCommandBuffer)> record) {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t place = submitted_ + 1;
    if (place > commands_.size()) wait_for(place - commands_.size());
    collect();

    VkCommandBuffer commands = commands_[place % commands_.size()];
    auto begin = blank<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    begin.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    check(vk.vkBeginCommandBuffer(commands, &begin), "record commands");
    record(commands);
    // No test can be trusted to catch a missing barrier, so every submission ends with a full one.
    barrier(vk, commands);
    check(vk.vkEndCommandBuffer(commands), "record commands");

    auto values =
        blank<VkTimelineSemaphoreSubmitInfo>(VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    values.signalSemaphoreValueCount = 1;
    values.pSignalSemaphoreValues = &place;
    auto info = blank<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    info.pNext = &values;
    info.commandBufferCount = 1;
    info.pCommandBuffers = &commands;
    info.signalSemaphoreCount = 1;
    info.pSignalSemaphores = &timeline_;
    check(vk.vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "submit commands");
    return submitted_ = place;
}

std::uint64_t Context::last_submitted() {
    const std::scoped_lock lock(mutex_);
    return submitted_;
}

bool Context::has_finished(std::uint64_t place) const {
    std::uint64_t finished = 0;
    check(vk.vkGetSemaphoreCounterValue(device, timeline_, &finished), "finish its work");
    return finished >= place;
}

void Context::wait_for(std::uint64_t place) const {
    // Waking from the driver's sleep takes longer than most kernels do.
    for (const Stopwatch watch; is_discrete_ && watch.seconds() < 2e-3;) {
        if (has_finished(place)) return;
    }
    auto info = blank<VkSemaphoreWaitInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO);
    info.semaphoreCount = 1;
    info.pSemaphores = &timeline_;
    info.pValues = &place;
    if (place > 0) check(vk.vkWaitSemaphores(device, &info, UINT64_MAX), "finish its work");
}

void Context::finish() {
    wait_for(last_submitted());
    const std::scoped_lock lock(mutex_);
    collect();
}

void Context::retire(std::function<void()> destroy) {
    if (!owner_.is_alive()) return;
    const std::scoped_lock lock(mutex_);
    retired_.emplace_back(submitted_, std::move(destroy));
    collect();
}

/// Destructors call this, so it does not throw. A lost device is reported by the next wait.
void Context::collect() {
    std::uint64_t finished = 0;
    if (retired_.empty() ||
        vk.vkGetSemaphoreCounterValue(device, timeline_, &finished) != VK_SUCCESS)
        return;
    for (; !retired_.empty() && retired_.front().first <= finished; retired_.pop_front())
        retired_.front().second();
}

}  // namespace fw::devices::vulkan
