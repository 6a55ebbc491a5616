// Calls that a kernel might be given, for when there is none.
#pragma once

#include "codegen/target.h"
#include "runtime/kernel.h"

namespace fw::emit {

/// As many axes as the node names.
int rank_needed(const graph::Node& node);

/// A formula's floats are float32, unless its options say otherwise.
Options with_default_dtype(const runtime::Kernel& kernel);

/// A dense array with a layout, but no elements. The shape lacks any row.
runtime::Argument sample_input(const runtime::Kernel& kernel, const ir::Parameter& input,
                               Axes shape);

/// The function and the variant of each launch that a kernel would make on large dense arrays of
/// its declared types. Nothing has been bound or lowered.
std::vector<Code> sample_launches(const runtime::Kernel& original, const Target& target);

}  // namespace fw::emit
