#include "devices/opencl/opencl_api.h"

#include <algorithm>
#include <array>
#include <vector>

#include "support/fail.h"
#include "support/text.h"

namespace fw::devices::opencl {

std::string Api::text(cl_device_id device, cl_device_info which) const {
    std::size_t size = 0;
    clGetDeviceInfo(device, which, 0, nullptr, &size);
    std::vector<char> buffer(size + 1);
    clGetDeviceInfo(device, which, size, buffer.data(), nullptr);
    return buffer.data();
}

bool Api::has_extension(cl_device_id device, std::string_view name) const {
    return std::ranges::count(split(text(device, CL_DEVICE_EXTENSIONS), ' '), name) > 0;
}

std::string Api::platform_name(cl_device_id device) const {
    std::array<char, 256> name{};
    clGetPlatformInfo(number<std::array<cl_platform_id, 1>>(device, CL_DEVICE_PLATFORM)[0],
                      CL_PLATFORM_NAME, name.size() - 1, name.data(), nullptr);
    return name.data();
}

void check(cl_int result, const char* action) {
    if (result == CL_SUCCESS) return;
    const bool is_full =
        result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY;
    fail(ErrorKind::device, "OpenCL could not {}: {}error {}", action,
         is_full ? "out of memory, " : "", result);
}

const Api& load_api() {
    static const Api api = [] {
        const auto library =
            SharedLibrary::open_first(std::array<std::string, 1>{"libOpenCL.so.1"});
        if (!library) {
            fail(ErrorKind::device,
                 "libOpenCL.so.1 was not found; install ocl-icd-libopencl1 and your GPU's driver");
        }
        return Api(*library);
    }();
    return api;
}

}  // namespace fw::devices::opencl
