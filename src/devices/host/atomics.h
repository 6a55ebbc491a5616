#pragma once

#include <span>
#include "ir/function.h"

namespace fw::devices {

/// Carries out an atomic instruction on the host's memory, and returns the bits that it replaced.
/// `operands` are those after the offset.
std::uint64_t update_atomically(ir::Op op, ir::Type type, void* element,
                                std::span<const std::uint64_t> operands);

/// Applies a tally's operation to each element with its own amount, as bits. Amounts that equal
/// `blank` are left out.
template <class Bits>
void update_each_atomically(ir::Op op, ir::Type type, Bits* elements, std::span<const Bits> amounts,
                            Bits blank);

}  // namespace fw::devices
