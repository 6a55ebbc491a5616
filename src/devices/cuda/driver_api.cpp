#include "devices/cuda/driver_api.h"

#include <array>

#include "support/fail.h"
#include "support/process.h"

namespace fw::devices::cuda {

DriverApi::DriverApi(const SharedLibrary& library) {
    FW_CUDA_FUNCTIONS(FW_BIND_FUNCTION)
    int version = 0;
    if (cuDriverGetVersion(&version) == success && version >= 12040)
        library.bind(cuFuncGetParamInfo, "cuFuncGetParamInfo");
}

void DriverApi::report(Result result, const char* action) const {
    const char* cause = nullptr;
    cuGetErrorString(result, &cause);
    fail(ErrorKind::device, "CUDA could not {}: {} (error {})", action,
         cause != nullptr ? cause : "unknown cause", result);
}

const DriverApi& load_driver() {
    const SetupLock lock;
    static const DriverApi api = [] {
        const auto library = SharedLibrary::open_first(std::array<std::string, 1>{"libcuda.so.1"});
        if (!library)
            fail(ErrorKind::device, "libcuda.so.1 was not found; install NVIDIA's driver");
        const DriverApi loaded(*library);
        loaded.check(loaded.cuInit(0), "start");
        return loaded;
    }();
    return api;
}

}  // namespace fw::devices::cuda
