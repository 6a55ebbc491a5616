// A rolled array is a plain view between the places where it wraps round. So a kernel that reads
// some runs once on each piece of its shape, and no element is moved beforehand.
#pragma once

#include "runtime/memory/array.h"

namespace fw::lazy {

/// How far each axis is rolled, from 0 up to its length. With no axes, nothing is.
using Shifts = std::vector<std::int64_t>;

struct Piece {
    Axes first;
    Axes lengths;
};

std::vector<Piece> pieces_of(const Axes& shape, std::span<const Shifts> all);

/// The array broadcasts to the shape that was cut.
runtime::Array part_of(runtime::Array array, const Shifts& shifts, const Piece& piece);

}  // namespace fw::lazy
