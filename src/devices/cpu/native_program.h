#pragma once

#include "devices/cpu/llvm_compiler.h"

namespace fw::devices::cpu {

/// A program that runs a compiled object on all cores.
std::unique_ptr<Program> load_native(const LlvmApi& llvm, Isa isa, const Code& code,
                                     const std::string& object);

}  // namespace fw::devices::cpu
