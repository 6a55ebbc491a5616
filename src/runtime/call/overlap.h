#pragma once

#include "runtime/call/arguments.h"

namespace fw::runtime {

/// Quick, and false only if the arrays share no byte.
bool may_overlap(const Array& a, const Array& b);

/// Exact. For arrays that interleave in an unusual way, it visits every element.
bool overlaps(const Array& a, const Array& b);
bool overlaps_itself(const Array& array);

/// Refuses outputs that share memory.
void require_separate_outputs(Parameters parameters, const Slots& slots);

/// Replaces each input that an output could overwrite too early with a copy. With `is_map`, each
/// element is read before it is written. Returns whether an input remains that is an output too.
bool copy_overlapped_inputs(Parameters parameters, const Slots& slots, bool is_map);

}  // namespace fw::runtime
