// A kernel on arrays that are being differentiated. Its graph runs a node at a time, as operations
// that have derivatives.
#pragma once

#include "gradients/arithmetic.h"
#include "runtime/kernel.h"

namespace fw::gradients {

bool is_traced(const runtime::Call& call);
/// As Kernel::run.
void run_traced(runtime::Kernel& kernel, const runtime::Call& call);

// These are as in src/lazy, and have derivatives too.
std::vector<Handle> evaluate(const lazy::Finale& finale);
Handle reduce(std::string_view function, const Handle& terms, const Along& along, int ddof);
Handle along(std::string_view function, const Handle& value, std::optional<int> axis);

}  // namespace fw::gradients
