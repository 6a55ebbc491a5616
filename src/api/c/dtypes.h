// C's numbers for types, which go on to the structs that a program describes.
#pragma once

#include <flopwise.h>

#include "runtime/memory/array.h"

namespace fw::c {

/// Throws for a struct's.
DType dtype_from(fw_dtype dtype);
/// Null unless it is a struct's.
const Struct* struct_from(fw_dtype dtype);
fw_dtype dtype_for(const runtime::Array& array);

/// Strides count elements, or are empty for C order.
runtime::Array borrow(const void* data, fw_dtype dtype, std::span<const std::int64_t> shape,
                      std::span<const std::int64_t> strides = {});

}  // namespace fw::c
