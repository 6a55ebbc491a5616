#include "devices/cpu/cpu.h"

#include <optional>
#include <utility>

#include "devices/cpu/cblas.h"
#include "devices/cpu/llvm_compiler.h"
#include "devices/cpu/native_program.h"
#include "devices/cpu/processor.h"
#include "devices/cpu/tiled_product.h"
#include "devices/host/host_device.h"
#include "devices/host/interpreted.h"
#include "support/fail.h"
#include "support/parallel.h"

namespace fw::devices::cpu {
namespace {

class CpuDevice final : public HostDevice {
public:
    explicit CpuDevice(Isa isa) : HostDevice(cpu_target(isa)), isa_(isa) {
        // Accelerate reaches matrix units that no other code can.
        features.has_tuned_vendor = is_macos;
    }

    Description describe() const override {
        const LlvmApi* llvm = load_llvm();
        return {processor_name(),
                {{"threads", std::to_string(threads_)},
                 {"vectors", std::string(name_of(isa_))},
                 {"compiler", llvm != nullptr ? llvm->name : "none: " + llvm_advice()}}};
    }

    std::string name() const override { return processor_name(); }

    const Compiler* compiler() override {
        const SetupLock lock;
        const LlvmApi* llvm = load_llvm();
        if (llvm != nullptr && !compiler_) compiler_.emplace(*llvm, isa_);
        if (llvm == nullptr && !std::exchange(has_warned_, true)) {
            warn(fmt::format("'cpu' is using the interpreter, which is far slower: {}",
                             llvm_advice()));
        }
        return compiler_ ? &*compiler_ : nullptr;
    }

    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        return blob.empty() ? interpret(code) : load_native(isa_, code, blob);
    }

    bool offers(Method method) const override {
        return method == Method::tiled || method == Method::vendor;
    }
    std::unique_ptr<Multiplier> load_multiplier(Method method, CachedCompile /*compile*/) override {
        return method == Method::vendor ? load_cblas() : make_tiled_multiplier(isa_);
    }

private:
    const Isa isa_;
    // It reads the environment, so a bad setting is refused on any first use.
    const int threads_ = thread_count();
    std::optional<LlvmCompiler> compiler_;
    bool has_warned_ = false;
};

}  // namespace

Devices discover() {
    Devices devices;
    devices.push_back(std::make_unique<CpuDevice>(chosen_isa()));
    return devices;
}

}  // namespace fw::devices::cpu
