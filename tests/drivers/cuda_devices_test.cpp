// GPUs that are older or newer than NVRTC.
#include <fmt/format.h>

#include "devices/cuda/cuda.h"
#include "devices/cuda/driver_api.h"
#include "devices/cuda/nvrtc.h"
#include "devices/cuda/toolkit.h"
#include "drivers/nvrtc.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

namespace cuda = devices::cuda;

/// Too old for any NVRTC, and too new.
constexpr int fermi = 20;
constexpr int unborn = 990;

/// It can only describe its GPUs.
template <int... architectures>
devices::Devices gpus_of() {
    static constexpr std::array all{architectures...};
    static const cuda::DriverApi api = [] {
        cuda::DriverApi made;
        made.cuDriverGetVersion = [](int* version) { return *version = 13000, cuda::success; };
        made.cuDeviceGetCount = [](int* count) { return *count = all.size(), cuda::success; };
        made.cuDeviceGet = [](int* gpu, int ordinal) { return *gpu = ordinal, cuda::success; };
        made.cuDeviceTotalMem_v2 = [](std::size_t* bytes, int) {
            return *bytes = 1 << 30, cuda::success;
        };
        made.cuDeviceGetName = [](char* name, int room, int gpu) {
            fmt::format_to_n(name, room, "GPU of {}", all.at(gpu));
            return cuda::success;
        };
        made.cuDeviceGetAttribute = [](int* value, cuda::Attribute which, int gpu) {
            *value = which == cuda::Attribute::major_version   ? all.at(gpu) / 10
                     : which == cuda::Attribute::minor_version ? all.at(gpu) % 10
                                                               : 0;
            return cuda::success;
        };
        return made;
    }();
    return cuda::devices_of(api);
}

TEST(CudaDevices, OneThatNvrtcCannotServeHidesNoOtherAndKeepsItsNumber) {
    SKIP_WITHOUT_NVRTC();
    runtime::add_backend({"mixed", gpus_of<fermi, 90, fermi, 80>});
    EXPECT_EQ(Device("mixed").id(), "mixed:1");
    EXPECT_EQ(Device("mixed:1").name(), "GPU of 90");
    EXPECT_EQ(Device("mixed:3").name(), "GPU of 80");
    for (const char* id : {"mixed:0", "mixed:2"}) {
        for (const char* text : {"for GPU of 20", "package nvidia-cuda-nvrtc-cu12 "})
            EXPECT_TRUE(fails(ErrorKind::device, text, [&] { return Device(id); })) << id;
    }
    EXPECT_TRUE(fails(ErrorKind::device, "there are only 4", [] { Device("mixed:4"); }));
}

TEST(CudaDevices, TheAdviceFitsTheGpuAndTheDriver) {
    if (environment("FLOPWISE_NVRTC")) GTEST_SKIP() << "nothing is sought";
    const auto advises = [](int architecture, int driver, std::string_view text) {
        return fails(ErrorKind::device, text, [&] {
            cuda::find_in_toolkit("absent", cuda::newest_major_for(architecture, driver),
                                  "FLOPWISE_NVRTC", "wheel");
        });
    };
    EXPECT_TRUE(advises(61, 13, "CUDA 12 toolkit, or the PyPI package wheel-cu12 "));
    EXPECT_TRUE(advises(70, 13, "libabsent.so.12 was not found"));
    EXPECT_TRUE(advises(90, 12, "package wheel-cu12 "));
    EXPECT_TRUE(advises(75, 13, "CUDA 13 toolkit, or the PyPI package wheel==13.* "));
    EXPECT_TRUE(advises(35, 11, "driver is for CUDA 11"));
}

TEST(CudaDevices, OneThatIsNewerThanNvrtcGetsPtxThatCannotBeFused) {
    SKIP_WITHOUT_NVRTC();
    const std::string source = R"(extern "C" __global__ void f(float* p) { *p += p[1] * p[2]; })";
    const cuda::NvrtcCompiler compiler(unborn, 13);
    const std::string ptx = compiler.compile(source);
    for (const char* text : {".entry f(", "mul.rn.f32", "add.rn.f32"})
        EXPECT_NE(ptx.find(text), ptx.npos) << text;
    EXPECT_EQ(compiler.compile_kernel(source, "f").symbol, "f");
    EXPECT_TRUE(cuda::NvrtcCompiler(90, 13).compile(source).starts_with("\177ELF"));
    EXPECT_TRUE(fails(ErrorKind::device, "cannot compile for sm_990",
                      [] { cuda::NvrtcCompiler(unborn, 13, true); }));
}

}  // namespace
}  // namespace fw::test
