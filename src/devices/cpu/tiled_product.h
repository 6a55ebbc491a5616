#pragma once

#include <memory>
#include "codegen/llvm/generate.h"
#include "devices/multiplier.h"

namespace fw::devices::cpu {

/// Our own product, on all cores. It takes any strides, and needs no LLVM.
std::unique_ptr<Multiplier> make_tiled_multiplier(codegen::llvm::Isa isa);

}  // namespace fw::devices::cpu
