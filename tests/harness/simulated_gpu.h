#pragma once

#include "devices/device.h"

namespace fw::test {

/// A stand-in for a CUDA GPU. NVRTC compiles each kernel for it, and the interpreter runs the same
/// lowered code. Its queue does nothing until it must, so a missing wait gives a wrong answer.
/// If FLOPWISE_CUDA_SOURCES names a folder, the sources go there instead of to NVRTC.
devices::Devices discover_simulated_gpu();

}  // namespace fw::test
