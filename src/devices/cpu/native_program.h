#pragma once

#include "codegen/llvm/generate.h"
#include "devices/device.h"

namespace fw::devices::cpu {

/// A program that runs a compiled object on all cores.
std::unique_ptr<Program> load_native(codegen::llvm::Isa isa, const Code& code,
                                     const std::string& object);

}  // namespace fw::devices::cpu
