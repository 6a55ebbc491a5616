#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

#include "support/shared_library.h"

namespace fw::devices::opencl {

// clang-format off
#define FW_OPENCL_FUNCTIONS(X)                                                                     \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                  \
    X(clCreateContext) X(clCreateCommandQueue) X(clFlush) X(clFinish)                              \
    X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer)         \
    X(clEnqueueCopyBuffer) X(clEnqueueMarkerWithWaitList) X(clGetEventInfo) X(clWaitForEvents)     \
    X(clReleaseEvent) X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram)  \
    X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseProgram) X(clCreateKernel)             \
    X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clGetKernelInfo)          \
    X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) X(clEnqueueBarrierWithWaitList)               \
    X(clGetKernelWorkGroupInfo)
// clang-format on

struct Api {
    explicit Api(const SharedLibrary& library){FW_OPENCL_FUNCTIONS(FW_BIND_DECLARED)}

    FW_OPENCL_FUNCTIONS(FW_DECLARE_AS_IN_HEADER)

        template <class T>
        T number(cl_device_id device, cl_device_info which) const {
        T value{};
        clGetDeviceInfo(device, which, sizeof value, &value, nullptr);
        return value;
    }
    std::string text(cl_device_id device, cl_device_info which) const;
    bool has_extension(cl_device_id device, std::string_view name) const;
    std::string platform_name(cl_device_id device) const;
};

/// Throws a device error that starts "OpenCL could not", then `action`.
void check(cl_int result, const char* action);

/// Loads the ICD loader, or throws a device error that says what to install.
const Api& load_api();

}  // namespace fw::devices::opencl
