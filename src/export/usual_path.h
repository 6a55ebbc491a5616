#pragma once

#include "ir/function.h"

namespace fw::emit {

/// The function as it is for elements that take no unlikely branch, if that leaves it with no
/// branch at all. A further, last parameter tells which elements would have; it is written first.
std::optional<ir::Function> usual_path(const ir::Function& function);

}  // namespace fw::emit
