#include <fmt/format.h>

#include <array>

#include "api/internals.h"
#include "devices/cuda/context.h"
#include "devices/cuda/nvrtc.h"
#include "race.h"
#include "resident.h"

namespace {

namespace cuda = fw::devices::cuda;

constexpr const char* orbit_source = R"(
extern "C" __global__ void peer(const float* vxs, const float* vys, int steps, float* xs, float* ys, int n) {
    const int body = blockIdx.x * blockDim.x + threadIdx.x;
    if (body >= n) return;
    const float dt = 0.1f;
    float x = 123.0f, y = 456.0f, vx = vxs[body], vy = vys[body];
    for (int i = 0; i < steps; i++) {
        float l = INVERSE_ROOT(x*x + y*y);
        float ax = -x*l*l*l, ay = -y*l*l*l;
        x += vx*dt;  y += vy*dt;
        vx += ax*dt; vy += ay*dt;
    }
    xs[body] = x; ys[body] = y;
})";

constexpr const char* linear_source = R"(
extern "C" __global__ void peer(const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = 3.4f * x[i] + 10.2f;
})";

cuda::Address address_of(const fw::Array& array) {
    return fw::Internals::unwrap(array).origin;
}

/// The driver, used directly, on a stream of its own.
class Peer {
public:
    Entrant copy(const fw::Array& from, const fw::Array& to) const {
        return entrant("device-to-device copy", [=, this] {
            api_.check(api_.cuMemcpyDtoDAsync_v2(address_of(to), address_of(from),
                                                 from.size() * sizeof(float), context_.stream),
                       "copy");
        });
    }

    Entrant orbit(const std::string& name, const std::string& inverse_root,
                  const std::vector<fw::Array>& arrays) const {
        const auto bodies = static_cast<std::uint64_t>(arrays[0].size());
        return entrant(name, launcher(orbit_source, {"-DINVERSE_ROOT=" + inverse_root},
                                      {address_of(arrays[0]), address_of(arrays[1]), orbit_steps,
                                       address_of(arrays[2]), address_of(arrays[3]), bodies},
                                      bodies));
    }

    std::function<void()> launcher(const char* source, const std::vector<std::string>& options,
                                   std::array<std::uint64_t, 6> words,
                                   std::uint64_t threads) const {
        cuda::Handle module = nullptr;
        cuda::Handle function = nullptr;
        api_.check(api_.cuModuleLoadData(&module, compiler().compile(source, options).data()),
                   "load the peer");
        api_.check(api_.cuModuleGetFunction(&function, module, "peer"), "find the peer");
        return [=, this]() mutable {
            std::array<void*, 6> pointers{};
            for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = &words[i];
            api_.check(api_.cuLaunchKernel(function, (threads + 255) / 256, 1, 1, 256, 1, 1, 0,
                                           context_.stream, pointers.data(), nullptr),
                       "launch the peer");
        };
    }

    void finish() const { context_.finish(); }

private:
    Entrant entrant(const std::string& name, const std::function<void()>& enqueue) const {
        return {name, [=, this](int repeats) {
                    repeated(enqueue)(repeats);
                    finish();
                }};
    }

    cuda::NvrtcCompiler compiler() const {
        int major = 0;
        int minor = 0;
        int driver = 0;
        api_.cuDeviceGetAttribute(&major, cuda::Attribute::major_version, 0);
        api_.cuDeviceGetAttribute(&minor, cuda::Attribute::minor_version, 0);
        api_.cuDriverGetVersion(&driver);
        return {10 * major + minor, driver / 1000};
    }

    const cuda::DriverApi& api_ = cuda::load_driver();
    cuda::Context context_{api_, 0};
    cuda::Context::Current current_{context_};
};

void compare_map(const Peer& peer, const Workload& workload) {
    const Resident data(workload, fw::Device("cuda"));
    report_race(workload.title,
                {peer.copy(data.inputs[0], data.outputs[0]), data.entrant("flopwise", {}),
                 data.entrant("flopwise, fast", {.precision = fw::Precision::fast})},
                20);
}

void compare_orbit(const Peer& peer) {
    const Workload workload = orbit_workload(23);
    const Resident data(workload, fw::Device("cuda"));
    const std::vector<fw::Array> arrays{data.inputs[0], data.inputs[1], data.outputs[0],
                                        data.outputs[1]};
    report_race(workload.title,
                {data.checked(peer.orbit("NVRTC, 1.0f / sqrtf", "1.0f/sqrtf", arrays)),
                 data.entrant("flopwise", {})},
                20);
    report_race(workload.title,
                {data.checked(peer.orbit("NVRTC, rsqrtf", "rsqrtf", arrays)),
                 data.entrant("flopwise, fast", {.precision = fw::Precision::fast})},
                20);
}

/// The time on the host alone: few enough launches that the driver's queue never fills.
void compare_launch_cost(const Peer& peer) {
    constexpr int launches = 200;
    const fw::Array a = fw::Device("cuda").upload(uniform(1024, 1));
    const fw::Array b = a.device().empty(a.shape(), a.dtype());
    const fw::Kernel kernel(linear_text);
    fw::Event last;
    const std::vector<std::pair<std::string, std::function<void()>>> ways{
        {"cuLaunchKernel alone",
         peer.launcher(linear_source, {}, {address_of(a), address_of(b)}, 1024)},
        {"flopwise", [&] { kernel.launch(a, b); }},
        {"flopwise, keeping each event", [&] { last = kernel.launch(a, b); }}};
    std::vector<std::vector<double>> samples(ways.size());
    for (int turn = 0; turn < 101; ++turn) {
        for (std::size_t i = 0; i < ways.size(); ++i) {
            peer.finish();
            kernel(a, b);
            samples[i].push_back(seconds_for([&] { repeated(ways[i].second)(launches); }) /
                                 launches);
        }
    }
    for (std::size_t i = 0; i < ways.size(); ++i) {
        print_row(i == 0 ? "a warm launch" : "", ways[i].first, median(samples[i]),
                  median(samples[0]));
    }
}

}  // namespace

void benchmark_cuda() {
    fmt::print("{}, with the data resident\n", fw::Device("cuda").name());
    const Peer peer;
    compare_map(peer, linear_workload(28));
    compare_map(peer, damped_workload(28));
    compare_orbit(peer);
    compare_launch_cost(peer);
}
