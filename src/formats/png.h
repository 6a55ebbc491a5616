// PNG, by libpng.
#pragma once

#include <filesystem>

#include "runtime/memory/array.h"

namespace fw::formats {

/// The samples as they are stored, as uint8 or uint16, in the shape that `write_png` takes.
/// A palette is looked up, and grey of under 8 bits is scaled to 255.
runtime::Array parse_png(std::string_view bytes);

/// Writes a host array of shape (rows, columns) as grey, or with a last axis of 2, 3 or 4 as grey
/// with alpha, RGB or RGBA. uint16 gives 16 bits. Floats and bools run from 0 to 1, and other
/// integers to 255. Returns how many values lay outside that range, or were NaN, and were clipped.
std::int64_t write_png(const std::filesystem::path& path, const runtime::Array& image);

}  // namespace fw::formats
