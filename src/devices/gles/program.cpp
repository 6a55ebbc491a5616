#include "devices/gles/program.h"

#include <algorithm>

#include "devices/gles/shaders.h"

namespace fw::devices::gles {
namespace {

using codegen::source::Stream;
using codegen::source::Word;

/// What a launch needs of its kernel, which may be gone by the time that it runs.
struct Shaders {
    codegen::source::Feedback plan;
    std::vector<ir::Parameter> parameters;
    Variant variant;
    std::vector<GLuint> programs = {};
};

/// A launch, copied so that it can run later, on the context's thread.
class QueuedLaunch {
public:
    QueuedLaunch(std::shared_ptr<const Shaders> shaders, const Launch& launch)
        : shaders_(std::move(shaders)),
          launch_(launch),
          operands_(launch.operands.begin(), launch.operands.end()) {
        for (const Operand& operand : operands_) buffers_.push_back(Buffer::of(operand.memory));
    }

    void run(const Gl& gl, Renderer& renderer) const {
        std::vector<GLuint> temporaries;
        const auto release = [&](void*) {
            gl.glDeleteBuffers(temporaries.size(), temporaries.data());
        };
        const std::unique_ptr<void, decltype(release)> cleanup(&temporaries, release);
        const auto temporary = [&](const Stream& stream) {
            return Spot{
                temporaries.emplace_back(create_buffer(gl, 4 * launch_.elements() * stream.width))};
        };

        const auto& plan = shaders_->plan;

        Renderer::Job job{plan, shaders_->programs, launch_.elements()};
        for (const Word& word : plan.words) {
            if (word.kind == Word::Kind::buffer) {
                const Extent reach = operands_[word.parameter].reach;
                const std::int64_t begin = reach.begin - reach.begin % vector_alignment;
                job.tables.push_back(
                    {job.words.size(), {buffers_[word.parameter], begin}, reach.end - begin});
            }
            job.words.push_back(value_of(word));
        }
        for (const Stream& stream : plan.inputs) {
            const StreamView view = view_of(stream);
            job.inputs.push_back(view.is_dense() ? view.start() : temporary(stream));
            if (!view.is_dense()) view.gather(gl, job.inputs.back().buffer);
        }
        for (const Stream& stream : plan.outputs) {
            job.outputs.push_back(is_written_directly(stream) ? view_of(stream).start()
                                                              : temporary(stream));
        }
        renderer.run(job);
        for (std::size_t i = 0; i < plan.outputs.size(); ++i)
            deliver(gl, plan.outputs[i], job.outputs[i]);
        gl.glFlush();
        gl.check("run a kernel");
    }

private:
    std::int64_t value_of(const Word& word) const {
        if (word.kind == Word::Kind::length) return launch_.shape[word.axis];
        const Operand& operand = operands_[word.parameter];
        return word.kind == Word::Kind::stride ? operand.strides[word.axis] : operand.origin;
    }

    StreamView view_of(const Stream& stream) const {
        const std::uint32_t i = stream.parameter.value();
        return {launch_, operands_[i], shaders_->parameters[i], stream, buffers_[i]};
    }

    /// A buffer that is captured to may not be used otherwise meanwhile, even in another range.
    bool is_written_directly(const Stream& stream) const {
        if (!stream.parameter) return false;
        const StreamView view = view_of(stream);
        return view.is_dense() && view.parameter.role == ir::Role::out &&
               std::ranges::count(buffers_, view.buffer) == 1;
    }

    void deliver(const Gl& gl, const Stream& stream, Spot words) const {
        if (!stream.parameter) {
            with_mapping(
                gl, words, 4 * launch_.elements(), GL_MAP_READ_BIT, [&](const std::byte* bytes) {
                    const std::span statuses(reinterpret_cast<const std::uint32_t*>(bytes),
                                             launch_.elements());
                    *launch_.status = std::max(*launch_.status, std::ranges::max(statuses));
                });
        } else if (const StreamView view = view_of(stream); !view.is_dense()) {
            view.scatter(gl, words.buffer);
        } else if (!is_written_directly(stream)) {
            copy_bytes(gl, words, view.start(), view.stream_bytes());
        }
    }

    std::shared_ptr<const Shaders> shaders_;
    /// Its span of operands is no longer valid.
    Launch launch_;
    std::vector<Operand> operands_;
    std::vector<GLuint> buffers_;
};

class GlProgram final : public Program {
public:
    GlProgram(Context& context, Renderer& renderer, const Device& owner, const Code& code,
              const std::string& blob)
        : context_(context),
          renderer_(renderer),
          owner_(owner),
          shaders_(std::make_shared<Shaders>(
              Shaders{{code.function, code.variant}, code.function.parameters, code.variant})) {
        context.call([&](const Gl& gl) { shaders_->programs = load_passes(gl, blob); });
    }
    ~GlProgram() override {
        if (!owner_.is_alive()) return;
        context_.post([programs = shaders_->programs](const Gl& gl) {
            std::ranges::for_each(programs, gl.glDeleteProgram);
        });
    }

    void launch(const Launch& launch) override {
        context_.post([queued = QueuedLaunch(shaders_, launch),
                       &renderer = renderer_](const Gl& gl) { queued.run(gl, renderer); });
    }

private:
    Context& context_;
    Renderer& renderer_;
    const Device& owner_;
    std::shared_ptr<Shaders> shaders_;
};

}  // namespace

Buffer::Buffer(Context& context, const Device& owner, std::size_t bytes)
    : Memory(0, bytes), context_(context), owner_(owner) {
    context.call([&](const Gl& gl) { name_ = create_buffer(gl, bytes); });
}

Buffer::~Buffer() {
    if (owner_.is_alive())
        context_.post([name = name_](const Gl& gl) { gl.glDeleteBuffers(1, &name); });
}

std::unique_ptr<Program> load_program(Context& context, Renderer& renderer, const Device& owner,
                                      const Code& code, const std::string& blob) {
    return std::make_unique<GlProgram>(context, renderer, owner, code, blob);
}

}  // namespace fw::devices::gles
