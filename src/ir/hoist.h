// Arithmetic among a call's plain numbers is in 64 bits. The host does it, once, so that it costs a
// device nothing and needs no type that the device lacks.
#pragma once

#include "ir/function.h"

namespace fw::ir {

/// A function for the host, whose outputs are further inputs of the kernel.
struct Hoisted {
    Function function;
    /// The kernel's parameter for each of its inputs, and for each of its outputs.
    std::vector<std::uint32_t> sources;
    std::vector<std::uint32_t> targets;
};

struct Split {
    /// The new inputs come straight after its outputs.
    Function kernel;
    /// What is one number for the whole launch, and what has one for each element.
    Hoisted numbers;
    Hoisted arrays;
};

/// Nothing if it would change nothing. With `lacks_float64`, the host also takes the floats that
/// come from the elements' indices.
std::optional<Split> hoist_to_host(const Function& function, bool lacks_float64);

}  // namespace fw::ir
