#include "devices/vulkan/instance.h"

#include <algorithm>
#include <array>

#include "support/fail.h"
#include "support/process.h"
#include "support/shared_library.h"

namespace fw::devices::vulkan {
namespace {

VKAPI_ATTR VkBool32 VKAPI_CALL pass_on(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                       VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                       const VkDebugUtilsMessengerCallbackDataEXT* data,
                                       void* /*user*/) {
    warn(fmt::format("Vulkan validation: {}", data->pMessage));
    return VK_FALSE;
}

void listen_to_validation(VkInstance instance, PFN_vkGetInstanceProcAddr find) {
    auto info = blank<VkDebugUtilsMessengerCreateInfoEXT>(
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
    info.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    info.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
    info.pfnUserCallback = pass_on;
    const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        find(instance, "vkCreateDebugUtilsMessengerEXT"));
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    check(create(instance, &info, nullptr, &messenger), "listen to its validation layer");
}

}  // namespace

void check(VkResult result, const char* action) {
    const char* cause = nullptr;
    switch (result) {
        case VK_SUCCESS: return;
        case VK_ERROR_OUT_OF_HOST_MEMORY:
        case VK_ERROR_OUT_OF_DEVICE_MEMORY: cause = "out of memory"; break;
        case VK_ERROR_DEVICE_LOST:
            cause = "the device was lost, perhaps to a display's watchdog";
            break;
        case VK_ERROR_INCOMPATIBLE_DRIVER:
            cause = "no driver; install your GPU's, or mesa-vulkan-drivers";
            break;
        case VK_ERROR_LAYER_NOT_PRESENT:
            cause = "no validation layer; install vulkan-validationlayers";
            break;
        default: cause = "the driver failed";
    }
    fail(ErrorKind::device, "Vulkan could not {}: {} (error {})", action, cause,
         static_cast<int>(result));
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
    return std::ranges::any_of(
        extensions, [&](const auto& extension) { return name == extension.extensionName; });
}

Instance::Instance() {
    const auto library = SharedLibrary::open_first(
        std::array<std::string, 2>{"libvulkan.so.1", "libvulkan.1.dylib"});
    if (!library)
        fail(ErrorKind::device,
             "libvulkan.so.1 was not found; install libvulkan1 and your GPU's driver");
    PFN_vkGetInstanceProcAddr find = nullptr;
    PFN_vkEnumerateInstanceExtensionProperties list_extensions = nullptr;
    PFN_vkCreateInstance create = nullptr;
    library->bind(find, "vkGetInstanceProcAddr");
    library->bind(list_extensions, "vkEnumerateInstanceExtensionProperties");
    library->bind(create, "vkCreateInstance");

    auto application = blank<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.pEngineName = "flopwise";
    application.apiVersion = VK_API_VERSION_1_2;
    auto info = blank<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    info.pApplicationInfo = &application;
    std::vector<const char*> extensions;
    // Without this the loader hides drivers that are not fully conformant, such as MoltenVK.
    if (has_extension(enumerate<VkExtensionProperties>(
                          [&](auto... out) { list_extensions(nullptr, out...); }),
                      VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
        extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    const bool validates = environment("FLOPWISE_VULKAN_VALIDATE").has_value();
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    if (validates) extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    info.enabledLayerCount = validates ? 1 : 0;
    info.ppEnabledLayerNames = &layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
    check(create(&info, nullptr, &handle), "start");
    if (validates) listen_to_validation(handle, find);

#define FW_BIND_VULKAN(name) name = reinterpret_cast<PFN_##name>(find(handle, #name));
    FW_VULKAN_FUNCTIONS(FW_BIND_VULKAN)
#undef FW_BIND_VULKAN
    if (vkWaitSemaphores == nullptr) fail(ErrorKind::device, "the Vulkan loader is older than 1.2");
}

}  // namespace fw::devices::vulkan
