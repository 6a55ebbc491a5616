#pragma once

#include <span>
#include "ir/function.h"

namespace fw::ir {

/// Runs the passes below until they find no more to do, and verifies the outcome.
Function optimize(Function function);

/// Turns every local that is only indexed by constants, which includes all plain variables, into
/// SSA values.
Function promote_locals(const Function& function);

/// Unrolls short counted loops, which makes their indices constant.
Function unroll_loops(const Function& function);

/// Has each light counted loop take that many trips to one test, where a compiler would not.
Function unroll_partly(const Function& function, int together);

/// Moves the arithmetic among plain numbers out of branches and loops, to where the host can do it.
/// What it could fail on still fails only where it was.
Function hoist_numbers(const Function& function);

/// Removes what no output or side effect depends on, down to single results of branches and loops.
void remove_dead_code(Function& function);

/// The part of a function that computes some of its outputs.
Function slice(Function function, std::span<const std::uint32_t> outputs, bool keeps_side_effects);

/// Removes the checks that cannot fail, and the clamps that cannot bite. The function's storage
/// must be bound.
Function drop_needless_checks(const Function& function);

/// In `fast` products, multiplies the repeated factors and constants first, so that x*l*l*l and
/// y*l*l*l share their cube.
Function regroup_products(const Function& function);

/// For hardware whose `rsqrt_guess` is its `rsqrt` but for subnormals, which cost three more
/// instructions. A loop of plain arithmetic makes do with the guess, and runs again if it met one.
/// It likewise puts off the branch in which an exact root allows for rare operands.
Function speculate_on_roots(const Function& function);

}  // namespace fw::ir
