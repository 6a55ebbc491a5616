#pragma once

#include "devices/cuda/context.h"

namespace fw::devices::cuda {

std::unique_ptr<Program> load_program(const Context& context, const Code& code,
                                      const std::string& image);

/// Its parameters are a pointer for each array, and then the block, as one struct or as its
/// members.
std::unique_ptr<NativeKernel> load_native(const Context& context, const std::string& image,
                                          const std::string& symbol);

}  // namespace fw::devices::cuda
