#include "devices/vulkan/pipeline.h"

#include <algorithm>

#include "codegen/source/grid.h"
#include "devices/vulkan/spirv.h"
#include "support/blob.h"

namespace fw::devices::vulkan {
namespace {

using codegen::source::most_pushed_words;
using codegen::source::Word;

class Pipeline final : public Program {
public:
    Pipeline(Context& context, const Buffer& status, const Code& code, const std::string& blob)
        : context_(context),
          status_(status),
          grid_(code.function, code.variant),
          words_(grid_.words.size()) {
        if (words_.size() > most_pushed_words) {
            overflow_ = Buffer::allocate(context, 8 * words_.size(), Buffer::Place::device);
        }
        std::vector<std::string> parts = unpack_blobs(blob);
        pipeline_ = create_pipeline(context, context.layout, parts.at(0), parts.at(1));
    }
    ~Pipeline() override {
        context_.retire([&context = context_, pipeline = pipeline_] {
            context.vk.vkDestroyPipeline(context.device, pipeline, nullptr);
        });
    }

    void launch(const Launch& launch) override {
        std::ranges::transform(grid_.words, words_.begin(), [&](const Word& word) {
            if (word.kind != Word::Kind::status) return grid_.value_of(word, launch);
            return status_.address +
                   (reinterpret_cast<std::byte*>(launch.status) - status_.on_host);
        });
        // Drivers run past their limit without a word, so it is kept here.
        const std::int64_t groups = grid_.groups(launch);
        const std::int64_t longest_row =
            context_.adapter.properties.limits.maxComputeWorkGroupCount[0];
        const std::int64_t rows = (groups + longest_row - 1) / longest_row;
        const Instance& vk = context_.vk;
        context_.submit([&](VkCommandBuffer commands) {
            std::span<const std::int64_t> pushed = words_;
            if (overflow_) {
                vk.vkCmdUpdateBuffer(commands, overflow_->handle(), 0, overflow_->size,
                                     words_.data());
                barrier(vk, commands);
                pushed = {&overflow_->address, 1};
            }
            vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
            vk.vkCmdPushConstants(commands, context_.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  pushed.size_bytes(), pushed.data());
            vk.vkCmdDispatch(commands, (groups + rows - 1) / rows, rows, 1);
        });
    }

private:
    Context& context_;
    const Buffer& status_;
    codegen::source::Grid grid_;
    std::vector<std::int64_t> words_;
    std::unique_ptr<Buffer> overflow_;
    VkPipeline pipeline_ = VK_NULL_HANDLE;
};

}  // namespace

VkPipeline create_pipeline(const Context& context, VkPipelineLayout layout,
                           const std::string& spirv, std::string& cached) {
    const Instance& vk = context.vk;
    auto info = blank<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    info.layout = layout;
    info.stage =
        blank<VkPipelineShaderStageCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO);
    info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    info.stage.pName = "main";
    auto shader = blank<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    shader.codeSize = spirv.size();
    shader.pCode = reinterpret_cast<const std::uint32_t*>(spirv.data());
    check(vk.vkCreateShaderModule(context.device, &shader, nullptr, &info.stage.module),
          "load a shader");

    auto contents = blank<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
    contents.initialDataSize = cached.size();
    contents.pInitialData = cached.data();
    VkPipelineCache cache = VK_NULL_HANDLE;
    VkPipeline pipeline = VK_NULL_HANDLE;
    VkResult result = vk.vkCreatePipelineCache(context.device, &contents, nullptr, &cache);
    if (result == VK_SUCCESS)
        result = vk.vkCreateComputePipelines(context.device, cache, 1, &info, nullptr, &pipeline);
    if (std::size_t size = 0; result == VK_SUCCESS) {
        vk.vkGetPipelineCacheData(context.device, cache, &size, nullptr);
        cached.resize(size);
        vk.vkGetPipelineCacheData(context.device, cache, &size, cached.data());
    }
    vk.vkDestroyPipelineCache(context.device, cache, nullptr);
    vk.vkDestroyShaderModule(context.device, info.stage.module, nullptr);
    check(result, "compile a kernel");
    return pipeline;
}

std::string compile_pipeline(Context& context, const std::string& glsl) {
    std::array<std::string, 2> parts{compile_glsl(glsl, ErrorKind::internal)};
    context.vk.vkDestroyPipeline(
        context.device, create_pipeline(context, context.layout, parts[0], parts[1]), nullptr);
    return pack_blobs(parts);
}

std::unique_ptr<Program> load_pipeline(Context& context, const Buffer& status, const Code& code,
                                       const std::string& blob) {
    return std::make_unique<Pipeline>(context, status, code, blob);
}

}  // namespace fw::devices::vulkan
