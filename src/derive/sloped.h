// Built-ins that are made of a float's bits, each beside plain arithmetic that has its derivative.
// That costs nothing, since lower/bind_storage drops it.
#pragma once

#include <span>

#include "ir/term.h"

namespace fw::derive {

/// As in ir/float_parts.h.
ir::Term binary_fraction(std::span<const ir::Term> args);
ir::Term times_power_of_two(std::span<const ir::Term> args);
ir::Term next_after(std::span<const ir::Term> args);

/// As in ir/storage.h.
ir::Value narrow(ir::Builder& b, ir::Value value, DType type);

}  // namespace fw::derive
