#pragma once

#include "devices/opencl/context.h"

namespace fw::devices::opencl {

/// OpenCL C to the driver's own binary.
std::string compile_source(const Context& context, const std::string& source);

/// With smaller groups than the code asks for, if those do not fit.
std::unique_ptr<Program> load_binary(Context& context, const Code& code, const std::string& binary);

/// Its parameters are a global pointer for each array, and then any block, by value.
std::unique_ptr<NativeKernel> load_native(const Context& context, const std::string& source,
                                          const std::string& name);

}  // namespace fw::devices::opencl
