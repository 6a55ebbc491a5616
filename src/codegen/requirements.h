// Refusing what a device lacks, with the way out.
#pragma once

#include "codegen/target.h"

namespace fw::codegen {

/// Of a function whose storage is not yet bound.
void require_operations(const Target& target, const ir::Function& function, const Variant& variant);

void require_types(const Target& target, const Code& code);

}  // namespace fw::codegen
