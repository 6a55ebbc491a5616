// What the members of a team do together. They are the lanes of one chunk.
#pragma once

#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// Returns the instruction's value, if it has one.
Reg write_team_operation(Writer& out, const ir::Inst& inst, std::span<const Reg> args);

}  // namespace fw::codegen::llvm
