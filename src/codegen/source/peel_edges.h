#pragma once

#include <optional>

#include "codegen/launch.h"
#include "ir/function.h"

namespace fw::codegen::source {

/// Whether the function is a stencil: several of its reads move along the row as the element does,
/// unless an edge holds them back.
bool is_stencil(const ir::Function& function, const Variant& variant);

/// The function for all of a thread's neighbouring elements, numbered as by ir::in_lockstep. Where
/// no edge is near, they share their reads, and those are aligned vectors.
ir::Function peel_edges(const ir::Function& function, const Variant& variant);

}  // namespace fw::codegen::source
