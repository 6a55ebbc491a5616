// From matched arguments to a launch and the variant of the kernel that it needs.
#pragma once

#include "runtime/arguments.h"

namespace fw::runtime {

/// Refuses outputs that share memory.
void require_separate_outputs(Parameters parameters, const Slots& slots);

/// Replaces each input that an output could overwrite too early with a copy.
/// Returns whether any input remains that is an output too, element for element.
bool copy_overlapped_inputs(Parameters parameters, const Slots& slots);

/// Fills `operands`, one for each parameter, and returns the launch over them.
Launch make_launch(Parameters parameters, const Slots& slots, const Axes& shape,
                   std::vector<Operand>& operands);

/// Fills the variant's bindings and rank.
void classify(Parameters parameters, const Slots& slots, const devices::Features& features,
              Launch& launch, Variant& variant);

}  // namespace fw::runtime
