#include "devices/metal/program.h"
#include <algorithm>
#include "codegen/source/grid.h"
#include "devices/metal/buffer.h"

#include "ir/analysis.h"
#include "support/fail.h"

namespace fw::devices::metal {
namespace {

using codegen::source::Word;

/// Fast math is on by default, and macOS 15 has other switches for it.
Owned strict_options(const Api& api) {
    Owned options = api.init(api.allocate("MTLCompileOptions"));
    if (api.responds_to(options.get(), api.set_math_mode.selector)) {
        api.set_math_mode(options.get(), MTLMathModeSafe);
        api.set_math_functions(options.get(), MTLMathFloatingPointFunctionsPrecise);
    } else {
        api.set_fast_math(options.get(), false);
    }
    return options;
}

/// It needs a Pool. A user's kernel is one whose `reflection` is wanted.
Owned make_pipeline(const Context& context, const std::string& source, const std::string& name,
                    Id* reflection = nullptr) {
    const Api& api = context.api;
    const bool is_users = reflection != nullptr;
    const ErrorKind fault = is_users ? ErrorKind::kernel : ErrorKind::device;
    const Owned options = strict_options(api);
    // The default depends on the age of the host program, and an old one has no long in buffers.
    if (!is_users) api.set_language_version(options.get(), MTLLanguageVersion2_4);
    Id error = nullptr;
    const Owned library =
        api.new_library(context.device, api.string(source), options.get(), &error);
    if (!library) fail(fault, "Metal could not compile a kernel:\n{}", api.message_of(error));
    const Owned function = api.new_function(library.get(), api.string(name));
    if (!function) fail(fault, "the source has no kernel '{}'", name);
    Owned pipeline =
        api.new_pipeline(context.device, function.get(),
                         is_users ? MTLPipelineOptionBindingInfo : 0, reflection, &error);
    if (!pipeline) fail(fault, "Metal could not build a kernel: {}", api.message_of(error));
    return pipeline;
}

class Kernel final : public Program {
public:
    Kernel(Context& context, const Code& code, const std::string& source)
        : context_(context), api_(context.api), grid_(code.function, code.variant) {
        const Pool pool(api_.runtime);
        pipeline_ = make_pipeline(context, source, codegen::source::entry_name);
        fit_group(team_size(code.function));
        for (const ir::Parameter& parameter : code.function.parameters)
            sizes_.push_back(size_of(parameter.type));
    }

    /// Slot 0 has the words. An array's word is the element of its buffer that it starts at.
    void launch(const Launch& launch) override {
        const Size groups{static_cast<UInt>(grid_.groups(launch))};
        context_.dispatch(
            pipeline_.get(), groups, {static_cast<UInt>(grid_.group_size)}, [&](Id encoder) {
                std::array<std::int64_t, most_inline_bytes / sizeof(std::int64_t)> words;
                UInt slot = 0;
                for (auto* value = words.data(); const Word& word : grid_.words) {
                    *value = grid_.value_of(word, launch);
                    if (word.kind == Word::Kind::status) {
                        api_.set_buffer(encoder, context_.status_buffer.get(), 0, ++slot);
                        *value = launch.status - context_.status_words.data();
                    } else if (word.kind == Word::Kind::buffer) {
                        api_.set_buffer(encoder,
                                        Buffer::of(*launch.operands[word.parameter].memory), 0,
                                        ++slot);
                        *value /= sizes_[word.parameter];
                    }
                    ++value;
                }
                api_.set_bytes(encoder, words.data(), grid_.words.size() * sizeof words[0], 0);
            });
    }

private:
    /// A kernel that needs many registers may not fit as many threads as it asked for.
    void fit_group(int team) {
        const auto most = static_cast<int>(api_.largest_group(pipeline_.get()));
        if (most >= grid_.group_size) return;
        if (team > 1)
            fail(ErrorKind::device,
                 "this GPU fits {} of the kernel's threads in a group, and it needs {}; use "
                 "another device, such as 'cpu'",
                 most, team);
        const auto width = static_cast<int>(api_.execution_width(pipeline_.get()));
        grid_.group_size = most > width ? most / width * width : most;
    }

    Context& context_;
    const Api& api_;
    codegen::source::Grid grid_;
    std::vector<int> sizes_;
    Owned pipeline_;
};

class UsersKernel final : public NativeKernel {
public:
    UsersKernel(Context& context, const std::string& source, const std::string& name)
        : context_(context), api_(context.api) {
        const Pool pool(api_.runtime);
        Id reflection = nullptr;
        pipeline_ = make_pipeline(context, source, name, &reflection);
        largest_group_ = api_.largest_group(pipeline_.get());
        Id bindings = api_.bindings_of(reflection);
        for (UInt i = 0; i < api_.count(bindings); ++i) {
            Id binding = api_.object_at(bindings, i);
            if (api_.binding_type(binding) != MTLBindingTypeBuffer)
                fail(ErrorKind::kernel,
                     "'{}' may take only buffers; declare threadgroup memory inside it", name);
            const UInt slot = api_.binding_slot(binding);
            if (slot >= least_bytes_.size()) least_bytes_.resize(slot + 1);
            least_bytes_[slot] = api_.binding_bytes(binding);
        }
    }

    void dispatch(const Dispatch& dispatch) override {
        const auto& [groups, group_size, arrays, block] = dispatch;
        // Metal silently drops a dispatch with 2^32 threads along an axis.
        require_grid_room(
            dispatch,
            {UINT32_MAX / group_size[0], UINT32_MAX / group_size[1], UINT32_MAX / group_size[2]},
            largest_group_);
        require_parameter_count(dispatch, least_bytes_.size());
        if (!block.empty() &&
            (block.size() < least_bytes_.back() || block.size() > most_inline_bytes)) {
            fail(ErrorKind::argument,
                 "the kernel's last parameter takes from {} to {} bytes, not the {} given",
                 least_bytes_.back(), most_inline_bytes, block.size());
        }
        context_.dispatch(pipeline_.get(), {groups[0], groups[1], groups[2]},
                          {group_size[0], group_size[1], group_size[2]}, [&](Id encoder) {
                              UInt slot = 0;
                              for (const Memory* array : dispatch.arrays)
                                  api_.set_buffer(encoder, Buffer::of(*array), 0, slot++);
                              if (!dispatch.parameters.empty())
                                  api_.set_bytes(encoder, dispatch.parameters.data(),
                                                 dispatch.parameters.size(), slot);
                          });
    }

private:
    Context& context_;
    const Api& api_;
    Owned pipeline_;
    UInt largest_group_ = 0;
    /// For each slot.
    std::vector<UInt> least_bytes_;
};

}  // namespace

std::unique_ptr<Program> load_generated(Context& context, const Code& code,
                                        const std::string& source) {
    return std::make_unique<Kernel>(context, code, source);
}

std::unique_ptr<NativeKernel> load_native(Context& context, const std::string& source,
                                          const std::string& name) {
    return std::make_unique<UsersKernel>(context, source, name);
}

}  // namespace fw::devices::metal
