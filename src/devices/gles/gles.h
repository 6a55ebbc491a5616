#pragma once

#include "devices/device.h"

namespace fw::devices::gles {

/// OpenGL ES 3.0 devices, through headless EGL.
Devices discover();

}  // namespace fw::devices::gles
