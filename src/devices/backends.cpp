#include <array>

#include "devices/cpu/cpu.h"
#include "devices/cuda/cuda.h"
#include "devices/device.h"
#include "devices/reference/reference.h"

namespace fw::devices {

std::span<const Backend> backends() {
    static constexpr std::array all{
        Backend{"cpu", cpu::discover},
        Backend{"cuda", cuda::discover},
        Backend{"reference", reference::discover},
    };
    return all;
}

}  // namespace fw::devices
