#include <array>

#include "devices/cpu/cpu.h"
#include "devices/cuda/cuda.h"
#include "devices/device.h"
#include "devices/gles/gles.h"
#include "devices/metal/metal.h"
#include "devices/opencl/opencl.h"
#include "devices/reference/reference.h"
#include "devices/vulkan/vulkan.h"
#include "support/fail.h"

namespace fw::devices {
namespace {

[[maybe_unused]] Devices not_built(std::string_view packages) {
    fail(ErrorKind::device, "flopwise was built without it; install {} and build again", packages);
}

}  // namespace

// The build leaves out a folder whose headers it cannot find.
#ifdef FLOPWISE_WITHOUT_VULKAN
Devices vulkan::discover() {
    return not_built("libvulkan-dev, glslang-dev and spirv-tools");
}
#endif
#ifdef FLOPWISE_WITHOUT_OPENCL
Devices opencl::discover() {
    return not_built("opencl-c-headers");
}
#endif
#ifdef FLOPWISE_WITHOUT_GLES
Devices gles::discover() {
    return not_built("libegl-dev and libgles-dev");
}
#endif

std::span<const Backend> backends() {
    static constexpr std::array all{
        Backend{"cpu", cpu::discover},
        Backend{"cuda", cuda::discover},
        Backend{"metal", metal::discover},
        Backend{"vulkan", vulkan::discover},
        Backend{"opencl", opencl::discover},
        Backend{"gles", gles::discover},
        Backend{"reference", reference::discover},
    };
    return all;
}

}  // namespace fw::devices
