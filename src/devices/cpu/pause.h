#pragma once

#include "codegen/llvm/generate.h"

namespace fw::devices::cpu {

/// One whose pauses are checkpoints, at which the call can be interrupted.
codegen::llvm::Meter make_meter();

}  // namespace fw::devices::cpu
