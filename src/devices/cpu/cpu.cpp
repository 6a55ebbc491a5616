#include "devices/cpu/cpu.h"

#include <optional>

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
        if (llvm == nullptr) {
            fail(ErrorKind::device,
                 "'cpu' cannot compile: {}, or ask for the device 'reference', a far slower "
                 "interpreter",
                 llvm_advice());
        }
        if (!compiler_) compiler_.emplace(*llvm, isa_);
        return &*compiler_;
    }

    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        // A kernel that prints is not compiled.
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
};

}  // namespace

Devices discover() {
    Devices devices;
    devices.push_back(std::make_unique<CpuDevice>(chosen_isa()));
    return devices;
}

}  // namespace fw::devices::cpu
