// `z[m] = f(z[m], c[m])` as one map. A selection is counted but not yet made, so that an assignment
// through the same mask can compute on the whole arrays instead.
#pragma once

#include "lazy/value.h"

namespace fw::lazy {

/// The elements that a mask of the same shape keeps. Null if they had better be selected at once.
Handle select_later(const Handle& values, const Handle& mask);

/// Returns false, and has changed nothing, unless the value is computed element by element from
/// pending selections by that mask.
bool assign_selected(const Handle& target, const Handle& mask, const Handle& value);

}  // namespace fw::lazy
