#include "devices/metal/metal.h"
#include <algorithm>
#include <utility>
#include "codegen/source/grid.h"
#include "codegen/source/targets.h"
#include "devices/metal/buffer.h"
#include "devices/metal/mps.h"
#include "devices/metal/program.h"
#include "support/fail.h"
#include "support/lazy.h"

namespace fw::devices::metal {
namespace {

namespace source = codegen::source;

class MetalDevice final : public Device, Compiler {
public:
    /// It needs a Pool.
    MetalDevice(const Api& api, Owned handle)
        : Device(source::metal_target()),
          api_(api),
          handle_(std::move(handle)),
          name_(api.text_of(api.name_of(handle_.get()))),
          is_unified_(api.has_unified_memory(handle_.get())) {
        features.has_unified_memory = features.has_tuned_vendor = true;
        limits.memory_bytes = api.working_set(handle_.get());
        // With a display, the watchdog allows only a few tenths of a second.
        limits.most_work = most_work_if_integrated / 2;
        limits.most_array_bytes = api.largest_buffer(handle_.get());
        limits.group_memory_bytes = api.group_memory(handle_.get());
    }

    Description describe() const override {
        return {name_,
                {{"memory", fmt::format("{} MiB{}", limits.memory_bytes >> 20,
                                        is_unified_ ? ", unified" : "")}}};
    }

    bool is_host() const override { return false; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return allocate_buffer(context(), bytes);
    }
    std::unique_ptr<Memory> share(std::span<std::byte> host) override {
        return is_unified_ ? wrap_pages(context(), host) : nullptr;
    }

    void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) override {
        context().finish();
        std::ranges::copy(from, Buffer::at(to, address));
    }
    void read(const Memory& from, std::int64_t address, std::span<std::byte> to) override {
        context().finish();
        std::copy_n(Buffer::at(from, address), to.size(), to.data());
    }
    void copy(const Memory& to, const Memory& from, std::int64_t address) override {
        copy_buffer(context(), to, from, address);
    }

    const Compiler* compiler() override { return this; }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        return load_generated(context(), code, blob);
    }
    std::unique_ptr<NativeKernel> load_source(const std::string& text,
                                              const std::string& name) override {
        return load_native(context(), text, name);
    }
    bool offers(Method method) const override { return method == Method::vendor; }
    std::unique_ptr<Multiplier> load_multiplier(Method /*method*/,
                                                CachedCompile /*compile*/) override {
        return load_performance_shaders(context());
    }
    std::unique_ptr<Fence> make_fence() override { return make_marker(context()); }
    std::span<std::uint32_t> status_words() override { return context().status_words; }

private:
    // The system keeps its own cache of what it has compiled, so the blob is the source.
    std::string fingerprint() const override { return "Metal"; }
    std::string compile(const std::string& text) const override { return text; }

    Context& context() {
        require_usable();
        return context_.get(api_, *this, handle_.get());
    }

    const Api& api_;
    Owned handle_;
    std::string name_;
    bool is_unified_;

    Lazy<Context> context_;
};

std::string framework(std::string_view name) {
    return fmt::format("/System/Library/Frameworks/{0}.framework/{0}", name);
}

}  // namespace

Devices discover() {
    static const Api* const api =
        new Api({"/usr/lib/libobjc.A.dylib", framework("Metal"),
                 framework("MetalPerformanceShaders"), framework("CoreGraphics")});
    return devices_of(*api);
}

Devices devices_of(const Api& api) {
    const Pool pool(api.runtime);
    Devices devices;
    const Owned all = api.runtime.adopt(api.MTLCopyAllDevices());
    for (UInt i = 0; all && i < api.count(all.get()); ++i)
        devices.push_back(
            std::make_unique<MetalDevice>(api, api.runtime.retain(api.object_at(all.get(), i))));
    if (!devices.empty()) return devices;

    open_framework(api.frameworks.graphics);
    Owned standard = api.runtime.adopt(api.MTLCreateSystemDefaultDevice());
    if (!standard)
        fail(ErrorKind::device,
             "Metal lists no GPU, as can happen in a virtual machine or over SSH");
    devices.push_back(std::make_unique<MetalDevice>(api, std::move(standard)));
    return devices;
}

}  // namespace fw::devices::metal
