// Other OpenCL devices, as the machine's own driver with some answers changed.
#include "devices/opencl/opencl.h"

#include <map>

#include "devices/opencl/opencl_api.h"
#include "harness/harness.h"
#include "runtime/queue/registry.h"

namespace fw::test {
namespace {

namespace opencl = devices::opencl;

class OtherOpencl : public testing::Test {
protected:
    void SetUp() override {
        if (!is_required("opencl") && fails(ErrorKind::device, "", [] { Device("opencl"); }))
            GTEST_SKIP() << "there is no OpenCL device";
        answers.clear();
        answer(CL_DEVICE_VENDOR_ID, cl_uint{0});
        runtime::add_backend({"cramped", discover});
    }

    template <class T>
    static void answer(cl_device_info which, const T& value) {
        answers[which].assign(reinterpret_cast<const char*>(&value), sizeof value);
    }

    static devices::Devices discover() {
        static const opencl::Api api = [] {
            opencl::Api changed = opencl::load_api();
            changed.clGetDeviceInfo = describe_device;
            changed.clGetKernelWorkGroupInfo = describe_kernel;
            changed.clEnqueueNDRangeKernel = launch;
            return changed;
        }();
        return devices_of(api);
    }

    /// The threads of any kernel that fit in a group.
    static constexpr std::size_t room = 3;

private:
    static cl_int describe_device(cl_device_id device, cl_device_info which, std::size_t size,
                                  void* value, std::size_t* needed) {
        if (!answers.contains(which))
            return opencl::load_api().clGetDeviceInfo(device, which, size, value, needed);
        if (needed != nullptr) *needed = answers[which].size();
        if (value != nullptr) answers[which].copy(static_cast<char*>(value), size);
        return CL_SUCCESS;
    }

    static cl_int describe_kernel(cl_kernel, cl_device_id, cl_kernel_work_group_info which,
                                  std::size_t, void* value, std::size_t*) {
        if (which != CL_KERNEL_WORK_GROUP_SIZE) return CL_INVALID_VALUE;
        *static_cast<std::size_t*>(value) = room;
        return CL_SUCCESS;
    }

    static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                         const std::size_t* first, const std::size_t* all, const std::size_t* group,
                         cl_uint count, const cl_event* earlier, cl_event* event) {
        if (group[0] > room) return CL_INVALID_WORK_GROUP_SIZE;
        return opencl::load_api().clEnqueueNDRangeKernel(queue, kernel, axes, first, all, group,
                                                         count, earlier, event);
    }

    static inline std::map<cl_device_info, std::string> answers;
};

TEST_F(OtherOpencl, GroupsShrinkToWhatTheKernelFits) {
    const Kernel kernel("y = x + 1", {.device = "cramped"});
    EXPECT_EQ(kernel.evaluate(counting<float>(1001)).at(0).to_vector<float>(),
              counting<float>(1001, 1));
}

TEST_F(OtherOpencl, ATeamThatDoesNotFitIsRefusedByName) {
    EXPECT_TRUE(fails(ErrorKind::device, "fits 3 of the kernel's threads",
                      [] { Kernel("sum(x)", {.device = "cramped"}).evaluate(Floats(100000)); }));
}

TEST_F(OtherOpencl, TheEmbeddedProfileServesIfItHasWhatIsNeeded) {
    answer(CL_DEVICE_NAME, "Impostor");
    answer(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE");
    answer(CL_DEVICE_EXTENSIONS, "cl_khr_icd cles_khr_int64");
    EXPECT_FALSE(discover().empty());

    const auto refusal = [] {
        const devices::Devices all = discover();
        return all.empty() ? all.refused.at(0).reason : "none";
    };
    answer(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{CL_FP_ROUND_TO_ZERO});
    EXPECT_TRUE(refusal().starts_with("Impostor lacks IEEE rounding")) << refusal();
    answer(CL_DEVICE_EXTENSIONS, "cl_khr_icd");
    EXPECT_TRUE(refusal().starts_with("Impostor lacks 64-bit integers")) << refusal();
    answer(CL_DEVICE_VERSION, "OpenCL 1.1 Mesa");
    EXPECT_TRUE(refusal().starts_with("Impostor lacks OpenCL 1.2")) << refusal();
}

}  // namespace
}  // namespace fw::test
