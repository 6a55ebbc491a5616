// The part of the CUDA driver API that flopwise uses, declared here so that building needs no
// toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <array>
#include "support/shared_library.h"

namespace fw::devices::cuda {

/// A context, stream, event, pool, module or function.
using Handle = struct Opaque*;
using Address = std::uint64_t;
using Result = int;

constexpr Result success = 0;
constexpr Result out_of_memory = 2;
constexpr Result not_ready = 600;

enum class Attribute : int {  // NOLINT(performance-enum-size): the driver takes an int
    multiprocessors = 16,
    has_watchdog = 17,
    major_version = 75,
    minor_version = 76,
    float_to_double_speed = 87,
    has_memory_pools = 115,
};

constexpr unsigned non_blocking_stream = 0x1;
constexpr std::uintptr_t per_thread_stream = 0x2;

constexpr unsigned event_untimed = 0x2;
constexpr unsigned host_memory_mapped = 0x2;
constexpr int most_dynamic_shared_bytes = 8;
constexpr int pool_release_threshold = 4;

/// CUmemPoolProps, for a pool in one GPU's own memory.
struct PoolProperties {
    int allocation_type = 1;
    int handle_types = 0;
    int location_type = 1;
    int device = 0;
    std::array<std::uint64_t, 9> unused = {};
};

// clang-format off
#define FW_CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit, Result(unsigned))                                                                    \
    X(cuDriverGetVersion, Result(int*))                                                            \
    X(cuGetErrorString, Result(Result, const char**))                                              \
    X(cuDeviceGetCount, Result(int*))                                                              \
    X(cuDeviceGet, Result(int*, int))                                                              \
    X(cuDeviceGetName, Result(char*, int, int))                                                    \
    X(cuDeviceGetAttribute, Result(int*, Attribute, int))                                          \
    X(cuDeviceTotalMem_v2, Result(std::size_t*, int))                                              \
    X(cuDevicePrimaryCtxRetain, Result(Handle*, int))                                              \
    X(cuCtxGetCurrent, Result(Handle*))                                                            \
    X(cuCtxPushCurrent_v2, Result(Handle))                                                         \
    X(cuCtxPopCurrent_v2, Result(Handle*))                                                         \
    X(cuCtxSynchronize, Result())                                                                  \
    X(cuStreamCreate, Result(Handle*, unsigned))                                                   \
    X(cuStreamSynchronize, Result(Handle))                                                         \
    X(cuStreamWaitEvent, Result(Handle, Handle, unsigned))                                         \
    X(cuEventCreate, Result(Handle*, unsigned))                                                    \
    X(cuEventRecord, Result(Handle, Handle))                                                       \
    X(cuEventQuery, Result(Handle))                                                                \
    X(cuEventDestroy_v2, Result(Handle))                                                           \
    X(cuMemAlloc_v2, Result(Address*, std::size_t))                                                \
    X(cuMemFree_v2, Result(Address))                                                               \
    X(cuMemPoolCreate, Result(Handle*, const PoolProperties*))                                     \
    X(cuMemPoolSetAttribute, Result(Handle, int, void*))                                           \
    X(cuMemAllocFromPoolAsync, Result(Address*, std::size_t, Handle, Handle))                      \
    X(cuMemFreeAsync, Result(Address, Handle))                                                     \
    X(cuMemHostAlloc, Result(void**, std::size_t, unsigned))                                       \
    X(cuMemFreeHost, Result(void*))                                                                \
    X(cuMemcpyHtoDAsync_v2, Result(Address, const void*, std::size_t, Handle))                     \
    X(cuMemcpyDtoHAsync_v2, Result(void*, Address, std::size_t, Handle))                           \
    X(cuMemcpyDtoDAsync_v2, Result(Address, Address, std::size_t, Handle))                         \
    X(cuMemsetD8Async, Result(Address, unsigned char, std::size_t, Handle))                        \
    X(cuModuleLoadData, Result(Handle*, const void*))                                              \
    X(cuModuleGetFunction, Result(Handle*, Handle, const char*))                                   \
    X(cuFuncSetAttribute, Result(Handle, int, int))                                                \
    X(cuModuleUnload, Result(Handle))                                                              \
    X(cuLaunchKernel, Result(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
                             unsigned, Handle, void**, void**))
// clang-format on

struct DriverApi {
    DriverApi() = default;
    explicit DriverApi(const SharedLibrary& library);

    FW_CUDA_FUNCTIONS(FW_DECLARE_FUNCTION)
    /// Null before CUDA 12.4.
    FW_DECLARE_FUNCTION(cuFuncGetParamInfo, Result(Handle, std::size_t, std::size_t*, std::size_t*))

    /// Throws a device error that starts "CUDA could not", then `action`.
    void check(Result result, const char* action) const {
        if (result != success) report(result, action);
    }

private:
    [[noreturn]] void report(Result result, const char* action) const;
};

/// Loads and starts the driver, or throws a device error that says what is missing.
const DriverApi& load_driver();

}  // namespace fw::devices::cuda
