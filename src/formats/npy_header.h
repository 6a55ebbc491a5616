// The Python dictionary at the start of a .npy file.
#pragma once

#include "runtime/memory/array.h"

namespace fw::formats {

struct NpyHeader {
    /// As it lies in the file, aligned or not. A plain number is one field, which has no name.
    Struct element;
    /// For each field.
    std::vector<bool> is_big_endian;
    bool is_fortran_order = false;
    Shape shape;
};

NpyHeader parse_npy_header(std::string_view text);

/// Of the array in C order.
std::string npy_header_of(const runtime::Array& array);

}  // namespace fw::formats
