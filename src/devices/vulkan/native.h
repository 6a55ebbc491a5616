#pragma once

#include "devices/vulkan/context.h"

namespace fw::devices::vulkan {

/// A user's compute shader. Its arrays are the storage buffers of set 0 in order, and its block is
/// the push constants. `name` is main, or a function without parameters.
std::unique_ptr<NativeKernel> load_native(Context& context, const std::string& source,
                                          const std::string& name);

}  // namespace fw::devices::vulkan
