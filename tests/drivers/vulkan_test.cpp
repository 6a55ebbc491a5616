// Other Vulkan devices, as the machine's own driver with some answers changed.
#include "devices/vulkan/vulkan.h"

#include <cmath>
#include <list>

#include "devices/vulkan/buffer.h"
#include "harness/harness.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

namespace vulkan = devices::vulkan;
using Place = vulkan::Buffer::Place;
using Types = std::vector<std::uint32_t>;

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags mapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached = mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

VkPhysicalDeviceMemoryProperties memory_of(std::initializer_list<VkMemoryType> types) {
    VkPhysicalDeviceMemoryProperties memory{};
    memory.memoryTypeCount = types.size();
    std::ranges::copy(types, memory.memoryTypes);
    return memory;
}

TEST(VulkanMemory, IsCachedWhereTheHostReadsIt) {
    // As RADV lists them for an integrated GPU.
    const auto amd = memory_of({{local, 1}, {mapped, 0}, {local | mapped, 1}, {cached, 0}});
    EXPECT_EQ(memory_types(amd, ~0U, Place::unified), (Types{3, 2}));
    EXPECT_EQ(memory_types(amd, ~0U, Place::host), Types{3});
    EXPECT_EQ(memory_types(amd, ~0U, Place::device), Types{0});
    EXPECT_EQ(memory_types(amd, 0b0111, Place::unified), (Types{2, 1}));
    EXPECT_TRUE(
        fails(ErrorKind::device, "no suitable", [&] { memory_types(amd, 1, Place::host); }));
    const auto one_heap = memory_of({{local | mapped, 0}, {local | cached, 0}});
    EXPECT_EQ(memory_types(one_heap, ~0U, Place::unified), Types{1});
}

class OtherVulkan : public testing::Test {
protected:
    void SetUp() override {
        if (!is_required("vulkan") && fails(ErrorKind::device, "", [] { Device("vulkan"); }))
            GTEST_SKIP() << "there is no Vulkan device";
    }

    static const vulkan::Instance& real() { return immortal<vulkan::Instance>(); }

    /// The machine's devices, as these two functions describe them.
    static devices::Devices posing(PFN_vkGetPhysicalDeviceProperties pretend,
                                   PFN_vkGetPhysicalDeviceProperties2 pretend_more) {
        vulkan::Instance& vk = immortal<std::list<vulkan::Instance>>().emplace_back(real());
        vk.vkGetPhysicalDeviceProperties = pretend;
        vk.vkGetPhysicalDeviceProperties2 = pretend_more;
        return devices_of(vk);
    }

    template <VkPhysicalDeviceType type, std::uint32_t version = VK_API_VERSION_1_2>
    static void describe_as(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
        real().vkGetPhysicalDeviceProperties(device, properties);
        std::ranges::copy("Impostor", properties->deviceName);
        properties->deviceType = type;
        properties->apiVersion = version;
    }

    template <VkDriverId driver>
    static void driven_by(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
        real().vkGetPhysicalDeviceProperties2(device, properties);
        for (auto* next = static_cast<VkBaseOutStructure*>(properties->pNext); next != nullptr;
             next = next->pNext) {
            if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)
                reinterpret_cast<VkPhysicalDeviceVulkan12Properties*>(next)->driverID = driver;
        }
    }

    static constexpr auto gpu = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    static constexpr auto radv = driven_by<VK_DRIVER_ID_MESA_RADV>;
};

TEST_F(OtherVulkan, SoftwareDoesNotStandInForARefusedGpu) {
    const devices::Backend pi{
        "pi", [] {
            devices::Devices all = posing(describe_as<VK_PHYSICAL_DEVICE_TYPE_CPU>, radv);
            all.refused = posing(describe_as<gpu, VK_API_VERSION_1_1>, radv).refused;
            return all;
        }};
    runtime::add_backend(pi);
    const std::string reason = "Impostor lacks Vulkan 1.2; try 'opencl' or 'gles'";
    EXPECT_EQ(runtime::availability_of(pi).problem, reason);
    EXPECT_TRUE(fails(ErrorKind::device, reason, [] { Device("pi"); }));
    EXPECT_TRUE(fails(ErrorKind::device, "runs on the CPU, name 'pi:0'", [] { Device("pi"); }));
    EXPECT_EQ(Device("pi:0").id(), "pi:0");
}

TEST_F(OtherVulkan, ARefusedGpuDoesNotHideAnother) {
    runtime::add_backend({"laptop", [] {
                              devices::Devices all = posing(describe_as<gpu>, radv);
                              all.refused =
                                  posing(describe_as<gpu, VK_API_VERSION_1_1>, radv).refused;
                              return all;
                          }});
    EXPECT_EQ(Device("laptop").id(), "laptop:0");
}

TEST_F(OtherVulkan, DoublesAreGuardedOnAllButNvidiasOwnDriver) {
    const auto is_guarded = [](PFN_vkGetPhysicalDeviceProperties2 driver) {
        return posing(describe_as<gpu>, driver).at(0)->target.traits.has_rough_double_division;
    };
    EXPECT_TRUE(is_guarded(radv));
    EXPECT_FALSE(is_guarded(driven_by<VK_DRIVER_ID_NVIDIA_PROPRIETARY>));

    runtime::add_backend({"radeon", [] { return posing(describe_as<gpu>, radv); }});
    const Kernel kernel("double f(double a, double b) { return sqrt(a / b); }",
                        {.device = "radeon"});
    const Doubles a{1e308, 36, -1, 1, 1, -1};
    const Doubles b{1e308, 4, 1, NAN, 0, INFINITY};
    EXPECT_TRUE(identical(kernel.evaluate(a, b).at(0).to_vector<double>(),
                          {1, 3, NAN, NAN, INFINITY, -0.0}));
}

}  // namespace
}  // namespace fw::test
