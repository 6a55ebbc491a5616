// Conversions to and from the narrow types, which exist only in memory.
#pragma once

#include "ir/builder.h"

namespace fw::ir {

/// `value` converted to `type`, as a value of type `promoted(type)`.
/// Floats saturate on their way to an integer, and integers wrap.
Value narrow(Builder& builder, Value value, DType type);

/// The value of a stored element, given as `carrier(type)`.
Value from_storage(Builder& builder, Value bits, DType type);

/// `value` converted to `type`, as `carrier(type)`.
Value to_storage(Builder& builder, Value value, DType type);

}  // namespace fw::ir
