#pragma once

#include "codegen/compile.h"
#include "export/sample.h"

namespace fw::test {

/// The function of a kernel's first launch, bound to dense arrays.
inline ir::Function bound_function(const std::string& text) {
    const Code launch = emit::sample_launches({text, {}}, {}).at(0);
    return codegen::bind(launch.function, launch.variant, {}).function;
}

}  // namespace fw::test
