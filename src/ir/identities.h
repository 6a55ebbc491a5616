#pragma once

#include <optional>

#include "ir/builder.h"

namespace fw::ir {

/// A simpler value that equals the pure instruction, if there is one. Without the `fast` flag,
/// every identity holds for NaN, infinities and signed zeros too.
/// A commutative instruction has any constant as its second operand.
std::optional<Value> apply_identities(Builder& builder, const Inst& inst);

}  // namespace fw::ir
