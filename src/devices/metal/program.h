#pragma once

#include "devices/metal/context.h"

namespace fw::devices::metal {

std::unique_ptr<Program> load_generated(Context& context, const Code& code,
                                        const std::string& source);
std::unique_ptr<NativeKernel> load_native(Context& context, const std::string& source,
                                          const std::string& name);

}  // namespace fw::devices::metal
