// Host arrays whose elements lie in files, and so may be larger than the memory.
#pragma once

#include "runtime/memory/array.h"
#include "support/file.h"

namespace fw::formats {

/// In C order, in some of the mapping's bytes. It keeps the mapping.
runtime::Array array_in(std::shared_ptr<const Mapping> mapping, const char* first, DType type,
                        const Axes& shape);

/// All of it, as uint8.
runtime::Array bytes_in(const std::shared_ptr<const Mapping>& pages);

/// The bytes of a host array in C order.
std::string_view chars_of(const runtime::Array& array);

/// Whether it would take over a quarter of the memory that the process may have.
bool is_too_large_for_memory(DType type, const Axes& shape);

/// In memory, or if it is too large for that, in a scratch file.
runtime::Array allocate_anywhere(DType type, const Axes& shape);

}  // namespace fw::formats
