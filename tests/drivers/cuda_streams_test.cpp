// The order of our stream and other libraries', on a driver that only keeps a log.
#include <fmt/format.h>

#include <bit>

#include "devices/cuda/cuda.h"
#include "devices/cuda/driver_api.h"
#include "drivers/nvrtc.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

using Log = std::vector<std::string>;

class CudaStreams : public testing::Test {
protected:
    void SetUp() override {
        SKIP_WITHOUT_NVRTC();
        [[maybe_unused]] static const bool is_added =
            (runtime::add_backend({"logged", discover}), true);
    }

    static void note(std::string_view action, devices::cuda::Handle stream) {
        log.push_back(fmt::format("{} {}", action, std::bit_cast<std::uintptr_t>(stream)));
    }

    /// Our own stream is 9.
    static devices::Devices discover() {
        using namespace devices::cuda;
        static DriverApi api;
#define SUCCEED_AT(name, ...) api.name = [](auto...) { return success; };
        FW_CUDA_FUNCTIONS(SUCCEED_AT)
#undef SUCCEED_AT
        api.cuDriverGetVersion = [](int* version) { return *version = 13000, success; };
        api.cuDeviceGetCount = [](int* count) { return *count = 1, success; };
        api.cuDeviceTotalMem_v2 = [](std::size_t* bytes, int) { return *bytes = 1 << 30, success; };
        api.cuDeviceGetAttribute = [](int* value, Attribute which, int) {
            return *value = which == Attribute::major_version ? 9 : 0, success;
        };
        api.cuStreamCreate = [](Handle* made, unsigned) {
            return *made = std::bit_cast<Handle>(std::uintptr_t{9}), success;
        };
        api.cuMemAlloc_v2 = [](Address* made, std::size_t) {
            static Address next = 1 << 30;
            return *made = next += 1 << 20, success;
        };
        api.cuMemHostAlloc = [](void** made, std::size_t, unsigned) {
            static std::array<std::uint32_t, 1024> status_words;
            return *made = status_words.data(), success;
        };
        api.cuEventRecord = [](Handle, Handle stream) { return note("record", stream), success; };
        api.cuEventQuery = [](Handle) { return log.emplace_back("host waits"), success; };
        api.cuStreamWaitEvent = [](Handle stream, Handle, unsigned) {
            return note("wait", stream), success;
        };
        api.cuMemcpyDtoDAsync_v2 = [](Address, Address, std::size_t, Handle stream) {
            return note("copy", stream), success;
        };
        api.cuLaunchKernel = [](Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                unsigned, Handle stream, void**,
                                void**) { return note("launch", stream), success; };
        return devices_of(api);
    }

    /// 100 floats, which are never read.
    ArrayRef at(std::uintptr_t address) {
        if (!gpu) gpu.emplace("logged");
        return {std::bit_cast<const void*>(address), DType::float32, shape, {}, true, &*gpu};
    }

    template <class... Args>
    static Log log_of(const Kernel& kernel, Args&&... args) {
        log.clear();
        kernel.launch(std::forward<Args>(args)...);
        return log;
    }

    static inline Log log;
    const Shape shape{100};
    std::optional<Device> gpu;
};

TEST_F(CudaStreams, ARunOfCallsOnOneTouchesNoOther) {
    const Kernel kernel("y = 2 * x");
    log_of(kernel, at(4096), at(8192));
    EXPECT_EQ(log_of(kernel, at(4096), at(8192), OnStream{5}),
              (Log{"record 9", "wait 5", "launch 5", "record 5"}));
    EXPECT_EQ(log_of(kernel, at(4096), at(8192), OnStream{5}), (Log{"launch 5", "record 5"}));
    EXPECT_EQ(log_of(kernel, at(4096), at(8192), OnStream{6}),
              (Log{"wait 9", "record 9", "wait 6", "launch 6", "record 6"}));
    EXPECT_EQ(log_of(kernel, at(4096), at(8192)), (Log{"wait 9", "launch 9"}));
    EXPECT_EQ(log_of(kernel, at(4096), at(8192), OnStream{6}),
              (Log{"record 9", "wait 6", "launch 6", "record 6"}));
}

TEST_F(CudaStreams, TheCopyOfAnOverlappedInputFollowsTheirWork) {
    const Kernel kernel("y = 2 * x");
    log_of(kernel, at(4096), at(4112));
    EXPECT_EQ(log_of(kernel, at(4096), at(4112), OnStream{5}),
              (Log{"record 5", "wait 9", "copy 9", "launch 9", "record 9", "wait 5"}));
}

TEST_F(CudaStreams, OnlyACallThatMayFailWaits) {
    const Kernel kernel("float f(float x, const float t[]) { return t[int(x)]; }");
    EXPECT_EQ(log_of(kernel, at(4096), at(8192), at(16384), OnStream{5}).back(), "host waits");
}

}  // namespace
}  // namespace fw::test
