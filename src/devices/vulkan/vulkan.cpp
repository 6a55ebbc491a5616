#include "devices/vulkan/vulkan.h"

#include <algorithm>

#include "codegen/source/grid.h"
#include "codegen/source/targets.h"
#include "devices/vulkan/native.h"
#include "devices/vulkan/pipeline.h"
#include "devices/vulkan/spirv.h"
#include "support/fail.h"
#include "support/lazy.h"

namespace fw::devices::vulkan {
namespace {

namespace source = codegen::source;

constexpr std::size_t status_word_count = 1024;

class TimelineFence final : public Fence {
public:
    explicit TimelineFence(Context& context) : context_(context) {}
    void record() override { place_ = context_.last_submitted(); }
    bool is_reached() override { return context_.has_finished(place_); }
    void wait() override { context_.wait_for(place_); }

private:
    Context& context_;
    std::uint64_t place_ = 0;
};

struct Opened {
    Opened(const Adapter& adapter, const Device& owner)
        : context(adapter, owner), transfers(context, owner.features.has_unified_memory) {}

    Context context;
    Transfers transfers;
    std::unique_ptr<Buffer> status =
        Buffer::allocate(context, 4 * status_word_count, Buffer::Place::host);
};

source::VulkanExtras extras_of(const Adapter& adapter) {
    const auto& floats = adapter.float_atomics;
    return {{floats.shaderBufferFloat32AtomicAdd != 0 && floats.shaderSharedFloat32AtomicAdd != 0,
             floats.shaderBufferFloat64AtomicAdd != 0 && floats.shaderSharedFloat64AtomicAdd != 0},
            adapter.features_12.shaderSharedInt64Atomics != 0,
            adapter.subgroup_size};
}

class VulkanDevice final : public Device, Compiler {
public:
    explicit VulkanDevice(const Adapter& adapter)
        : Device(source::vulkan_target(extras_of(adapter))), adapter_(adapter) {
        const VkPhysicalDeviceType type = adapter.properties.deviceType;
        features.has_float64 = adapter.features.shaderFloat64 != 0;
        features.has_narrow_storage = adapter.features_11.storageBuffer16BitAccess != 0 &&
                                      adapter.features_12.storageBuffer8BitAccess != 0;
        features.has_long_atomics = adapter.features_12.shaderBufferInt64Atomics != 0;
        features.is_software = type == VK_PHYSICAL_DEVICE_TYPE_CPU;
        // The variable lets the way of a discrete GPU be tested anywhere.
        features.has_unified_memory =
            (features.is_software || type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) &&
            !environment("FLOPWISE_VULKAN_STAGING");
        features.pins_memory = !features.has_unified_memory;
        limits.memory_bytes = 0;
        for (const VkMemoryHeap& heap :
             std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount)) {
            if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
                limits.memory_bytes = std::max<std::size_t>(limits.memory_bytes, heap.size);
        }
        limits.most_array_bytes = adapter.largest_allocation;
        const VkPhysicalDeviceLimits& most = adapter.properties.limits;
        limits.largest_group = static_cast<int>(std::min(
            {most.maxComputeWorkGroupInvocations, most.maxComputeWorkGroupSize[0], 1024U}));
        limits.group_memory_bytes = most.maxComputeSharedMemorySize;
        limits.sweeps =
            source::grid_sweeps(source::vulkan_dialect(extras_of(adapter)), limits.largest_group);
        learn_traits();
        if (!features.is_software) {
            limits.most_work = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
                                   ? most_work_if_discrete
                                   : most_work_if_integrated;
        }
    }

    Description describe() const override {
        const std::uint32_t version = adapter_.properties.apiVersion;
        return {
            adapter_.properties.deviceName,
            {{"memory", fmt::format("{} MiB", limits.memory_bytes >> 20)},
             {"driver", fmt::format("Vulkan {}.{}.{}", VK_API_VERSION_MAJOR(version),
                                    VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version))},
             {"compiler", glslang_version()}}};
    }

    bool is_host() const override { return false; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return Buffer::allocate(opened().context, bytes, opened().transfers.array_place());
    }
    std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) override {
        return Buffer::allocate(opened().context, bytes, Buffer::Place::host);
    }
    std::unique_ptr<CopyEngine> make_copy_engine() override {
        return opened().transfers.make_copy_engine();
    }
    void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) override {
        opened().transfers.write(Buffer::of(to), address - to.address, from);
    }
    void read(const Memory& from, std::int64_t address, std::span<std::byte> to) override {
        opened().transfers.read(Buffer::of(from), address - from.address, to);
    }
    void copy(const Memory& to, const Memory& from, std::int64_t address) override {
        opened().transfers.copy(Buffer::of(from), address - from.address, Buffer::of(to), 0,
                                to.size);
    }

    const Compiler* compiler() override { return this; }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        return load_pipeline(opened().context, *opened().status, code, blob);
    }
    std::unique_ptr<NativeKernel> load_source(const std::string& text,
                                              const std::string& name) override {
        return load_native(opened().context, text, name);
    }
    std::unique_ptr<Fence> make_fence() override {
        return std::make_unique<TimelineFence>(opened().context);
    }
    std::span<std::uint32_t> status_words() override {
        return {reinterpret_cast<std::uint32_t*>(opened().status->on_host), status_word_count};
    }

private:
    void learn_traits() {
        // Mesa has a driver for the same GPUs, with Mesa's ways.
        const bool is_nvidias = adapter_.driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
        lower::Traits& traits = target.traits =
            source::vulkan_dialect(extras_of(adapter_)).traits(is_nvidias);
        // Vulkan lets fma round twice. Mesa's software driver does, and then even regroups the
        // parts, since `precise` does not reach them. NVIDIA's is known to fuse.
        traits.has_fma = traits.has_mad = is_nvidias;
        traits.garbles_long_idioms = true;
        traits.narrows_negations = is_nvidias;
        traits.has_rough_division = !features.is_software;
        traits.has_rough_double_division = !features.is_software && !is_nvidias;
        // Mesa emulates them, and rounds 1.5 to 1.
        traits.has_rough_double_rounding = !traits.has_fma;
        traits.cuts_loops = traits.loses_loop_results = traits.garbles_bit_masks =
            features.is_software;
    }

    std::string fingerprint() const override {
        return fmt::format("Vulkan {} {} {}", adapter_.properties.deviceName,
                           adapter_.properties.driverVersion, glslang_version());
    }

    std::string compile(const std::string& text) const override {
        return compile_pipeline(opened().context, text);
    }

    Opened& opened() const {
        require_usable();
        return opened_.get(adapter_, *this);
    }

    Adapter adapter_;
    mutable Lazy<Opened> opened_;
};

}  // namespace

Devices discover() {
    return devices_of(immortal<Instance>());
}

Devices devices_of(const Instance& vk) {
    Devices devices;
    for (VkPhysicalDevice physical : enumerate<VkPhysicalDevice>(
             [&](auto... out) { vk.vkEnumeratePhysicalDevices(vk.handle, out...); })) {
        const Adapter adapter(vk, physical);
        if (const std::string lacking = adapter.lacking(); lacking.empty()) {
            devices.push_back(std::make_unique<VulkanDevice>(adapter));
        } else {
            devices.refused.push_back(
                {fmt::format("{} lacks {}; try 'opencl' or 'gles'", adapter.properties.deviceName,
                             lacking),
                 adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU});
        }
    }
    if (devices.empty() && devices.refused.empty())
        fail(ErrorKind::device,
             "no driver has a device; install your GPU's, or mesa-vulkan-drivers");
    return devices;
}

}  // namespace fw::devices::vulkan
