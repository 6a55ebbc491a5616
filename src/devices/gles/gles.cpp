#include "devices/gles/gles.h"

#include <algorithm>
#include <future>

#include "codegen/source/dialect.h"
#include "codegen/source/targets.h"
#include "devices/gles/program.h"
#include "devices/gles/shaders.h"
#include "ir/analysis.h"
#include "support/fail.h"

namespace fw::devices::gles {
namespace {

namespace source = codegen::source;

/// The context's thread waits for the GPU, and other threads wait for that.
class ThreadFence final : public Fence {
public:
    explicit ThreadFence(Context& context) : context_(context) {}

    void record() override {
        reached_ = context_.submit([](const Gl& gl) { gl.finish(); });
    }
    bool is_reached() override {
        const bool is_ready =
            reached_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        if (is_ready) wait();
        return is_ready;
    }
    void wait() override { std::shared_future<void>(reached_).get(); }

private:
    Context& context_;
    std::shared_future<void> reached_;
};

class GlesDevice final : public Device, Compiler {
public:
    explicit GlesDevice(Context& context) : Device(source::gles_target()), context_(context) {
        context.call([&](const Gl& gl) {
            name_ = reinterpret_cast<const char*>(gl.glGetString(GL_RENDERER));
            version_ = reinterpret_cast<const char*>(gl.glGetString(GL_VERSION));
            renderer_ = std::make_unique<Renderer>(gl);
        });
        const auto is_named = [&](std::string_view word) {
            return name_.find(word) != std::string::npos;
        };
        features.is_software =
            is_named("llvmpipe") || is_named("softpipe") || is_named("SwiftShader");
        lower::Traits& traits = target.traits =
            source::gles_dialect().traits(name_.starts_with("NVIDIA"));
        traits.has_rough_division = !features.is_software;
        traits.cuts_loops = traits.loses_loop_results = traits.garbles_bit_masks =
            features.is_software;
        limits.most_table_bytes = renderer_->most_table_bytes();
        // Mesa crashes on an attribute's offset beyond 2^31.
        limits.most_array_bytes = (std::size_t{1} << 31) - 2 * vertex_bytes;
        if (!features.is_software)
            limits.most_work = is_named("NVIDIA") ? most_work_if_discrete : most_work_if_integrated;
    }

    Description describe() const override { return {name_, {{"driver", version_}}}; }
    bool is_host() const override { return false; }

    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return std::make_unique<Buffer>(context(), *this, bytes);
    }
    void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) override {
        context().call([&](const Gl& gl) { write_bytes(gl, {Buffer::of(&to), address}, from); });
    }
    void read(const Memory& from, std::int64_t address, std::span<std::byte> to) override {
        context().call([&](const Gl& gl) { read_bytes(gl, {Buffer::of(&from), address}, to); });
    }
    void copy(const Memory& to, const Memory& from, std::int64_t address) override {
        context().post([start = Spot{Buffer::of(&from), address}, end = Spot{Buffer::of(&to)},
                        bytes = to.size](const Gl& gl) {
            copy_bytes(gl, start, end, bytes);
            gl.check("copy an array");
        });
    }

    const Compiler* compiler() override { return this; }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        return load_program(context(), *renderer_, *this, code, blob);
    }
    std::unique_ptr<Fence> make_fence() override {
        return std::make_unique<ThreadFence>(context());
    }
    std::span<std::uint32_t> status_words() override { return status_words_; }

private:
    std::string fingerprint() const override { return name_ + " " + version_; }

    std::string compile(const std::string& text) const override {
        std::string blob;
        context().call([&](const Gl& gl) { blob = compile_passes(gl, text); });
        return blob;
    }

    Context& context() const {
        require_usable();
        return context_;
    }

    Context& context_;
    std::string name_;
    std::string version_;
    std::unique_ptr<Renderer> renderer_;
    std::array<std::uint32_t, 1024> status_words_{};
};

}  // namespace

Devices discover() {
    Devices devices;
    for (EGLDisplay display : find_displays()) {
        if (Context* context = Context::open(display)) {
            devices.push_back(std::make_unique<GlesDevice>(*context));
        } else {
            devices.refused.push_back(
                {fmt::format("a device from {} lacks OpenGL ES 3.0", vendor_of(display))});
        }
    }
    if (devices.empty() && devices.refused.empty()) {
        fail(
            ErrorKind::device,
            "no driver has OpenGL ES 3.0; install your GPU's, or libegl-mesa0 and libgl1-mesa-dri");
    }
    return devices;
}

}  // namespace fw::devices::gles
