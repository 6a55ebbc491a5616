// Arrays of structs and of complex numbers.
//
// Such an array is one of words with a further axis, so all that copies or allocates arrays serves
// it unchanged. Kernels see only its fields, each of which is a strided array of its own.
#pragma once

#include "runtime/memory/array.h"

namespace fw::runtime {

/// A copy that lasts, so that equal ones have one address. Throws if a field is out of place.
const Struct* interned(const Struct& element);

/// What is allocated for an array of that shape. A struct whose one field has no name is that
/// field.
Layout layout_for(const Axes& shape, DType type);
Layout layout_for(const Axes& shape, const Struct& element);
/// Null for a plain type.
const Struct* struct_for(DType type);

/// Strides count bytes, or are empty for C order.
Array borrow_structs(const void* data, const Struct& element, std::span<const std::int64_t> shape,
                     std::span<const std::int64_t> strides);

/// As the user sees them.
DType dtype_of(const Array& array);
Axes shape_of(const Array& array);

/// One array of words as another's elements.
inline Array like(const Array& model, Array words) {
    words.element = model.element;
    return words;
}

/// By a path such as "position", "inner.mass", "z.real" or "position.0". Fields that are evenly
/// spaced numbers of one type, as in a vector's struct, are also a row. Nothing if there is none.
std::optional<Array> field_of(const Array& array, std::string_view path);

/// For errors.
std::string names_of_fields(const Array& array);

}  // namespace fw::runtime
