#pragma once

#include "devices/opencl/context.h"

namespace fw::devices::opencl {

/// OpenCL C to the driver's own binary.
std::string compile_source(const Context& context, const std::string& source);

std::unique_ptr<Program> load_binary(Context& context, const Code& code, const std::string& binary);

}  // namespace fw::devices::opencl
