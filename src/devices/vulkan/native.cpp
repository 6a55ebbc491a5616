#include "devices/vulkan/native.h"
#include <algorithm>
#include "codegen/source/dialect.h"
#include "devices/vulkan/pipeline.h"
#include "devices/vulkan/spirv.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::devices::vulkan {
namespace {

constexpr std::uint32_t pushed_bytes = 8 * codegen::source::most_pushed_words;

/// Destroys whichever of them have been made, once the queue is done with them.
struct Objects {
    explicit Objects(Context& owner) : context(owner) {}
    ~Objects() {
        context.retire([&vk = context.vk, device = context.device, made = handles] {
            vk.vkDestroyDescriptorPool(device, made.pool, nullptr);
            vk.vkDestroyPipeline(device, made.pipeline, nullptr);
            vk.vkDestroyPipelineLayout(device, made.layout, nullptr);
            vk.vkDestroyDescriptorSetLayout(device, made.set_layout, nullptr);
        });
    }
    Objects(const Objects&) = delete;
    Objects& operator=(const Objects&) = delete;

    Context& context;
    struct {
        VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
        VkPipelineLayout layout = VK_NULL_HANDLE;
        VkPipeline pipeline = VK_NULL_HANDLE;
        VkDescriptorPool pool = VK_NULL_HANDLE;
    } handles;
};

class UsersShader final : public NativeKernel {
public:
    UsersShader(Context& context, const std::string& spirv)
        : context_(context),
          vk_(context.vk),
          limits_(context.adapter.properties.limits),
          interface_(interface_of(spirv)),
          objects_(context) {
        require_grid_room({{1, 1, 1}, interface_.group_size, {}, {}}, {1, 1, 1},
                          limits_.maxComputeWorkGroupInvocations);
        if (interface_.bindings > limits_.maxPerStageDescriptorStorageBuffers) {
            fail(ErrorKind::kernel, "the device's limit is {} buffers in a shader",
                 limits_.maxPerStageDescriptorStorageBuffers);
        }
        std::vector<VkDescriptorSetLayoutBinding> bindings;
        for (std::uint32_t i = 0; i < interface_.bindings; ++i)
            bindings.push_back(
                {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
        auto set = blank<VkDescriptorSetLayoutCreateInfo>(
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
        set.bindingCount = bindings.size();
        set.pBindings = bindings.data();
        auto& made = objects_.handles;
        check(vk_.vkCreateDescriptorSetLayout(context.device, &set, nullptr, &made.set_layout),
              "lay out a shader's buffers");

        const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed_bytes};
        auto layout =
            blank<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
        layout.setLayoutCount = layout.pushConstantRangeCount = 1;
        layout.pSetLayouts = &made.set_layout;
        layout.pPushConstantRanges = &pushed;
        check(vk_.vkCreatePipelineLayout(context.device, &layout, nullptr, &made.layout),
              "create a pipeline layout");
        std::string cache;
        made.pipeline = create_pipeline(context, made.layout, spirv, cache);
    }

    void dispatch(const Dispatch& dispatch) override {
        require_fit(dispatch);
        std::array<std::byte, pushed_bytes> block{};
        std::ranges::copy(dispatch.parameters, block.begin());
        Objects temporary(context_);
        VkDescriptorSet set = describe(dispatch.arrays, temporary.handles.pool);
        const auto& made = objects_.handles;
        context_.submit([&](VkCommandBuffer commands) {
            vk_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, made.pipeline);
            vk_.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, made.layout, 0, 1,
                                        &set, 0, nullptr);
            vk_.vkCmdPushConstants(commands, made.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                   block.size(), block.data());
            vk_.vkCmdDispatch(commands, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
        });
    }

private:
    void require_fit(const Dispatch& dispatch) const {
        const auto& most = limits_.maxComputeWorkGroupCount;
        require_grid_room(dispatch, {most[0], most[1], most[2]},
                          limits_.maxComputeWorkGroupInvocations);
        if (const auto& size = interface_.group_size; dispatch.group_size != size) {
            fail(ErrorKind::argument,
                 "the group's size must be the shader's local size, {} x {} x {}", size[0], size[1],
                 size[2]);
        }
        if (dispatch.arrays.size() != interface_.bindings) {
            fail(ErrorKind::argument, "the shader binds {}, but is given {}",
                 count_of(interface_.bindings, "buffer"),
                 count_of(dispatch.arrays.size(), "array"));
        }
        if (dispatch.parameters.size() > pushed_bytes ||
            dispatch.parameters.empty() == interface_.has_push_constants) {
            fail(ErrorKind::argument, "the shader takes {} bytes of parameters, not {}",
                 interface_.has_push_constants ? fmt::format("1 to {}", pushed_bytes) : "0",
                 dispatch.parameters.size());
        }
        for (const Memory* array : dispatch.arrays) {
            if (array->size <= limits_.maxStorageBufferRange) continue;
            fail(ErrorKind::argument, "the device's limit is {} bytes in a bound buffer, not {}",
                 limits_.maxStorageBufferRange, array->size);
        }
    }

    /// A set may not change while it is queued, so each dispatch has its own.
    VkDescriptorSet describe(std::span<const Memory* const> arrays, VkDescriptorPool& pool) const {
        const VkDescriptorPoolSize room{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        std::max(interface_.bindings, 1U)};
        auto info =
            blank<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
        info.maxSets = info.poolSizeCount = 1;
        info.pPoolSizes = &room;
        check(vk_.vkCreateDescriptorPool(context_.device, &info, nullptr, &pool),
              "create a descriptor pool");
        auto request =
            blank<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
        request.descriptorPool = pool;
        request.descriptorSetCount = 1;
        request.pSetLayouts = &objects_.handles.set_layout;
        auto write = blank<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
        check(vk_.vkAllocateDescriptorSets(context_.device, &request, &write.dstSet),
              "allocate a descriptor set");
        write.descriptorCount = 1;
        write.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        for (; write.dstBinding < arrays.size(); ++write.dstBinding) {
            const VkDescriptorBufferInfo whole{Buffer::of(*arrays[write.dstBinding]).handle(), 0,
                                               VK_WHOLE_SIZE};
            write.pBufferInfo = &whole;
            vk_.vkUpdateDescriptorSets(context_.device, 1, &write, 0, nullptr);
        }
        return write.dstSet;
    }

    Context& context_;
    const Instance& vk_;
    const VkPhysicalDeviceLimits& limits_;
    ShaderInterface interface_;
    Objects objects_;
};

}  // namespace

std::unique_ptr<NativeKernel> load_native(Context& context, const std::string& source,
                                          const std::string& name) {
    const std::string whole =
        name == "main" ? source : fmt::format("{}\nvoid main() {{ {}(); }}\n", source, name);
    return std::make_unique<UsersShader>(context, compile_glsl(whole, ErrorKind::kernel));
}

}  // namespace fw::devices::vulkan
