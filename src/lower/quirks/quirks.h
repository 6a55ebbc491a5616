// The passes that exist only for a driver's bug. README.md has the reason for each.
#pragma once

#include "lower/lower.h"

namespace fw::lower {

/// Ends the function with a check that fails if the driver has cut any loop short.
ir::Function detect_cut_loops(const ir::Function& function);

/// Keeps a driver from making up the results of a loop that may never end.
ir::Function hide_exits(const ir::Function& function);

/// Makes the driver keep each loop's results in variables.
ir::Function pin_loop_results(const ir::Function& function);

/// Passes each part of an offset that could wrap through an operation that is opaque to a driver.
ir::Function hide_offsets(const ir::Function& function);

/// Makes the constants that it would fold wrongly run-time values.
ir::Function hide_from_ptxas(const ir::Function& function);

/// Makes each constant operand of a bitwise and, and those within copysign, a run-time value.
ir::Function hide_bit_masks(const ir::Function& function);

/// Passes each 64-bit integer that is computed through an operation that is opaque to a driver.
ir::Function hide_long_results(const ir::Function& function);

/// Negates each signed integer by taking it from a run-time zero.
ir::Function hide_negations(const ir::Function& function);

/// Makes the argument of each floor, ceil, trunc and rint a run-time value.
ir::Function hide_rounded_values(const ir::Function& function);

/// Passes floats through an operation that the driver cannot see through, wherever its licence
/// could change a result.
ir::Function hide_from_driver(const ir::Function& function, Licence licence);

}  // namespace fw::lower
