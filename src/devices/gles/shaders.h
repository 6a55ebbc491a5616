#pragma once

#include <string>
#include <vector>

#include "devices/gles/context.h"

namespace fw::devices::gles {

/// Links each pass of codegen::source::generate_feedback, and packs its source with its binary.
std::string compile_passes(const Gl& gl, const std::string& source);

/// A program for each pass. A driver may refuse a binary at any time, and then the source serves.
std::vector<GLuint> load_passes(const Gl& gl, const std::string& blob);

}  // namespace fw::devices::gles
