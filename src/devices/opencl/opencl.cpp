#include "devices/opencl/opencl.h"

#include <algorithm>

#include "codegen/source/grid.h"
#include "codegen/source/targets.h"
#include "devices/opencl/clblast.h"
#include "devices/opencl/events.h"
#include "devices/opencl/program.h"
#include "support/fail.h"
#include "support/lazy.h"

namespace fw::devices::opencl {
namespace {

namespace source = codegen::source;

bool runs_on_cpu(const Api& api, cl_device_id id) {
    return (api.number<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

/// NVIDIA's own driver, on a GPU that adds doubles atomically.
bool has_recent_ptx(const Api& api, cl_device_id id) {
    constexpr cl_device_info compute_capability = 0x4000;
    return api.has_extension(id, "cl_nv_device_attribute_query") &&
           api.number<cl_uint>(id, compute_capability) >= 6;
}

/// Along the first axis, which is the one that generated kernels use.
int largest_group_of(const Api& api, cl_device_id id) {
    const auto axes = api.number<std::array<std::size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    return static_cast<int>(std::min<std::size_t>(
        {api.number<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), axes[0], 1024}));
}

class OpenclDevice final : public Device, Compiler {
public:
    OpenclDevice(const Api& api, cl_device_id id)
        : Device(source::opencl_target(has_recent_ptx(api, id))), api_(api), id_(id) {
        const auto floats = api.number<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG);
        features.has_float64 = api.number<cl_device_fp_config>(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
        features.has_long_atomics = api.has_extension(id, "cl_khr_int64_base_atomics");
        features.flushes_subnormals = (floats & CL_FP_DENORM) == 0;
        features.is_software = runs_on_cpu(api, id);
        features.pins_memory = true;
        limits.memory_bytes = api.number<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE);
        limits.most_argument_bytes = api.number<std::size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE);
        const bool is_unified = api.number<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
        limits.largest_group = largest_group_of(api, id);
        // On an integrated GPU, larger groups have registers only for the simplest kernels.
        if (is_unified && !features.is_software)
            limits.largest_group = std::min(limits.largest_group, 256);
        limits.group_memory_bytes = api.number<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
        // On a CPU, barriers are slow to run and slower to compile.
        limits.sweeps = source::grid_sweeps(source::opencl_dialect(has_recent_ptx(api, id)),
                                            features.is_software ? 4 : limits.largest_group);
        limits.most_array_bytes = api.number<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        if (!features.is_software)
            limits.most_work = is_unified ? most_work_if_integrated : most_work_if_discrete;
        learn_traits(floats);
    }

    Description describe() const override {
        return {api_.text(id_, CL_DEVICE_NAME),
                {{"memory", fmt::format("{} MiB", limits.memory_bytes >> 20)},
                 {"driver", fmt::format("{}, {}", api_.text(id_, CL_DEVICE_VERSION),
                                        api_.text(id_, CL_DRIVER_VERSION))}}};
    }

    bool is_host() const override { return false; }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        return std::make_unique<Buffer>(context(), bytes);
    }

    std::unique_ptr<Memory> allocate_pinned(std::size_t bytes) override {
        return map_host_buffer(context(), bytes);
    }
    std::unique_ptr<CopyEngine> make_copy_engine() override {
        return make_queue_copy_engine(context());
    }

    void write(const Memory& to, std::int64_t address, std::span<const std::byte> from) override {
        check(api_.clEnqueueWriteBuffer(context().queue, Buffer::of(to), CL_TRUE, address,
                                        from.size(), from.data(), 0, nullptr, nullptr),
              "copy to the device");
    }
    void read(const Memory& from, std::int64_t address, std::span<std::byte> to) override {
        check(api_.clEnqueueReadBuffer(context().queue, Buffer::of(from), CL_TRUE, address,
                                       to.size(), to.data(), 0, nullptr, nullptr),
              "copy from the device");
    }
    void copy(const Memory& to, const Memory& from, std::int64_t address) override {
        check(api_.clEnqueueCopyBuffer(context().queue, Buffer::of(from), Buffer::of(to), address,
                                       0, to.size, 0, nullptr, nullptr),
              "copy within the device");
    }

    const Compiler* compiler() override { return this; }
    std::unique_ptr<Program> load(const Code& code, const std::string& blob) override {
        return load_binary(context(), code, blob);
    }
    std::unique_ptr<NativeKernel> load_source(const std::string& text,
                                              const std::string& name) override {
        return load_native(context(), text, name);
    }
    bool offers(Method method) const override { return method == Method::vendor; }
    std::unique_ptr<Multiplier> load_multiplier(Method /*method*/,
                                                CachedCompile /*compile*/) override {
        return load_clblast(context());
    }
    std::unique_ptr<Fence> make_fence() override { return make_marker(context()); }
    std::span<std::uint32_t> status_words() override { return context().status_words; }

private:
    void learn_traits(cl_device_fp_config floats) {
        lower::Traits& traits = target.traits;
        traits.garbles_bit_masks = traits.misrounds_constants = features.is_software;
        traits.has_rough_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) == 0;
        traits.is_ieee = !traits.has_rough_division && !features.flushes_subnormals;
        // Mesa's OpenCL shares its compilers with Mesa's Vulkan.
        if (api_.platform_name(id_) == "rusticl") {
            traits.licence = lower::Licence::folds_special_values;
            traits.has_rough_double_division = traits.has_rough_double_rounding = true;
            traits.cuts_loops = traits.loses_loop_results = features.is_software;
        }
    }

    std::string fingerprint() const override {
        return fmt::format("OpenCL {} {} {}", api_.text(id_, CL_DEVICE_NAME),
                           api_.text(id_, CL_DEVICE_VERSION), api_.text(id_, CL_DRIVER_VERSION));
    }

    std::string compile(const std::string& text) const override {
        return compile_source(context(), text);
    }

    /// PoCL reads the binary back from its own cache, where another may be writing it.
    bool needs_turns() const override { return true; }

    Context& context() const {
        require_usable();
        return context_.get(api_, *this, id_);
    }

    const Api& api_;
    cl_device_id id_;
    mutable Lazy<Context> context_;
};

/// What the generated code needs and the device has not, or nothing. The full profile has the last
/// two, and the embedded one may.
std::string_view lacking(const Api& api, cl_device_id id) {
    const std::string version = api.text(id, CL_DEVICE_VERSION);
    if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) return "OpenCL 1.2";
    if (api.number<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == 0) return "a compiler";
    if (api.text(id, CL_DEVICE_PROFILE) == "FULL_PROFILE") return {};
    if (!api.has_extension(id, "cles_khr_int64")) return "64-bit integers";
    constexpr cl_device_fp_config needed = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    if ((api.number<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & needed) != needed)
        return "IEEE rounding, infinities or NaN";
    return {};
}

}  // namespace

Devices discover() {
    // PoCL takes over SIGFPE, after which the host's own 7 / 0 gives 7.
    const SignalHandlersKept handlers;
    return devices_of(load_api());
}

Devices devices_of(const Api& api) {
    constexpr cl_uint most = 64;
    std::array<cl_platform_id, most> platforms{};
    cl_uint count = 0;
    api.clGetPlatformIDs(most, platforms.data(), &count);
    Devices devices;
    for (cl_platform_id platform : std::span(platforms).first(std::min(count, most))) {
        std::array<cl_device_id, most> ids{};
        cl_uint found = 0;
        if (api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, ids.data(), &found) !=
            CL_SUCCESS)
            continue;
        for (cl_device_id id : std::span(ids).first(std::min(found, most))) {
            if (const std::string_view lack = lacking(api, id); lack.empty()) {
                devices.push_back(std::make_unique<OpenclDevice>(api, id));
            } else {
                devices.refused.push_back({fmt::format("{} lacks {}; try 'vulkan' or 'gles'",
                                                       api.text(id, CL_DEVICE_NAME), lack),
                                           runs_on_cpu(api, id)});
            }
        }
    }
    if (devices.empty() && devices.refused.empty())
        fail(ErrorKind::device, "no driver has a device; install your GPU's, or pocl-opencl-icd");
    return devices;
}

}  // namespace fw::devices::opencl
