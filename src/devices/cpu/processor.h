#pragma once

#include <string>
#include <string_view>

#include "codegen/llvm/generate.h"

namespace fw::devices::cpu {

/// The widest vectors that the processor and the operating system both support.
codegen::llvm::Isa host_isa();

/// That, unless FLOPWISE_CPU_ISA asks for narrower ones.
codegen::llvm::Isa chosen_isa();

std::string_view name_of(codegen::llvm::Isa isa);
std::string processor_name();
/// Of one core's second-level cache, or a guess.
std::size_t second_cache_bytes();

}  // namespace fw::devices::cpu
