#pragma once

#include <filesystem>
#include "runtime/array.h"

namespace fw::formats {

/// Writes a host array of shape (rows, columns) as grey, or with a last axis of 3 or 4 as RGB or
/// RGBA. uint16 gives 16 bits. Floats and bools run from 0 to 1, and other integers to 255.
/// Returns how many values lay outside that range, or were NaN, and so were clipped.
std::int64_t write_png(const std::filesystem::path& path, const runtime::Array& image);

}  // namespace fw::formats
