#include "devices/cuda/cuda.h"

#include <array>

#include <bit>
#include "codegen/source/targets.h"
#include "devices/cuda/context.h"
#include "devices/cuda/cublas.h"
#include "devices/cuda/events.h"
#include "devices/cuda/kernels.h"
#include "devices/cuda/nvrtc.h"
#include "devices/cuda/split/split.h"
#include "devices/cuda/toolkit.h"
#include "support/fail.h"
#include "support/lazy.h"

namespace fw::devices::cuda {
namespace {

int attribute_of(const DriverApi& api, int device, Attribute which) {
    int value = 0;
    api.check(api.cuDeviceGetAttribute(&value, which, device), "query the GPU");
    return value;
}

std::string name_of_gpu(const DriverApi& api, int device) {
    std::array<char, 256> name{};
    api.check(api.cuDeviceGetName(name.data(), name.size(), device), "name the GPU");
    return name.data();
}

class CudaDevice final : public Device, Neighbours {
public:
    CudaDevice(const DriverApi& api, int device, int driver_version)
        : Device(codegen::source::cuda_target()),
          api_(api),
          device_(device),
          driver_version_(driver_version),
          architecture_(10 * attribute(Attribute::major_version) +
                        attribute(Attribute::minor_version)),
          compiler_(architecture_, driver_version / 1000) {
        // Those that have it also have tensor cores for it.
        features.has_quick_float64 =
            architecture_ >= 80 && attribute(Attribute::float_to_double_speed) <= 2;
        features.has_tuned_vendor = features.pins_memory = features.has_flat_addresses = true;
        api_.check(api_.cuDeviceTotalMem_v2(&limits.memory_bytes, device_),
                   "measure the GPU's memory");
        // Its own pool keeps the large ones.
        if (attribute(Attribute::has_memory_pools) != 0) limits.most_spare_bytes = 16 << 20;
        if (attribute(Attribute::has_watchdog) != 0) limits.most_work = most_work_if_discrete;
    }

    Description describe() const override {
        require_usable();
        return {name_of_gpu(api_, device_),
                {{"memory", fmt::format("{} MiB", limits.memory_bytes >> 20)},
                 {"multiprocessors", std::to_string(attribute(Attribute::multiprocessors))},
                 {"architecture", fmt::format("{}.{}", attribute(Attribute::major_version),
                                              attribute(Attribute::minor_version))},
                 {"driver",
                  fmt::format("CUDA {}.{}", driver_version_ / 1000, driver_version_ % 1000 / 10)},
                 {"compiler", compiler_.version()}}};
    }

    bool is_host() const override { return false; }

    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return context().allocate(bytes);
    }

    std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) override {
        return context().allocate_pinned(bytes);
    }
    std::unique_ptr<CopyEngine> make_copy_engine() override {
        return make_stream_copy_engine(context());
    }

    void write(const Memory& /*to*/, std::int64_t address,
               std::span<const std::byte> from) override {
        const Context::Current current(context());
        api_.check(api_.cuMemcpyHtoDAsync_v2(address, from.data(), from.size(), context().stream),
                   "copy to the GPU");
        context().finish();
    }

    void read(const Memory& /*from*/, std::int64_t address, std::span<std::byte> to) override {
        const Context::Current current(context());
        api_.check(api_.cuMemcpyDtoHAsync_v2(to.data(), address, to.size(), context().stream),
                   "copy from the GPU");
        context().finish();
    }

    void copy(const Memory& to, const Memory& /*from*/, std::int64_t address) override {
        const Context::Current current(context());
        api_.check(api_.cuMemcpyDtoDAsync_v2(to.address, address, to.size, context().stream),
                   "copy within the GPU");
    }

    const Compiler* compiler() override { return &compiler_; }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        return load_program(context(), code, blob);
    }
    std::unique_ptr<NativeKernel> load_source(const std::string& source,
                                              const std::string& name) override {
        const auto [image, symbol] = compiler_.compile_kernel(source, name);
        return load_native(context(), image, symbol);
    }
    bool offers(Method method) const override {
        return method == Method::vendor ||
               (method == Method::split && architecture_ == split::architecture);
    }
    std::unique_ptr<Multiplier> load_multiplier(Method method, CachedCompile compile) override {
        const int major = newest_major_for(architecture_, driver_version_ / 1000);
        if (method == Method::vendor) return load_cublas(context(), major);

        return split::load(context(), split::compile_kernels(major, compile),
                           attribute(Attribute::multiprocessors));
    }
    std::unique_ptr<Fence> make_fence() override { return make_event(context()); }
    std::span<std::uint32_t> status_words() override { return context().status_words; }

    Neighbours* neighbours() override { return this; }

private:
    std::uintptr_t stream() override {
        const Context::Current current(context());
        return std::bit_cast<std::uintptr_t>(context().stream);
    }
    void follow(std::uintptr_t other) override {
        cuda::follow(context(), std::bit_cast<Handle>(other));
    }
    void hold_back(std::uintptr_t other) override {
        cuda::hold_back(context(), std::bit_cast<Handle>(other));
    }
    void finish_all() noexcept override try {
        if (!is_alive()) return;
        const Context::Current current(context());
        api_.cuCtxSynchronize();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nothing is running then
    }

    int attribute(Attribute which) const { return attribute_of(api_, device_, which); }

    /// A context takes hundreds of milliseconds and megabytes, so listing devices makes none.
    const Context& context() {
        require_usable();
        return context_.get(api_, device_);
    }

    const DriverApi& api_;
    const int device_;
    const int driver_version_;
    const int architecture_;
    NvrtcCompiler compiler_;
    Lazy<Context> context_;
};

}  // namespace

Devices discover() {
    return devices_of(load_driver());
}

Devices devices_of(const DriverApi& api) {
    int count = 0;
    int version = 0;
    api.check(api.cuDeviceGetCount(&count), "count the GPUs");
    api.check(api.cuDriverGetVersion(&version), "tell its version");
    if (count == 0) fail(ErrorKind::device, "NVIDIA's driver found no GPU");
    Devices devices;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        int device = 0;
        api.check(api.cuDeviceGet(&device, ordinal), "find a GPU");
        try {
            devices.push_back(std::make_unique<CudaDevice>(api, device, version));
        } catch (const Error& error) {
            // Other libraries, and DLPack, know the rest by their ordinals.
            devices.refused.push_back(
                {.reason = fmt::format("for {}, {}", name_of_gpu(api, device), error.what()),
                 .number = ordinal});
        }
    }
    return devices;
}

}  // namespace fw::devices::cuda
