// The whole C++ API. docs/cpp.md is its manual.
#pragma once

#include <flopwise/array.h>
#include <flopwise/ast.h>
#include <flopwise/check.h>
#include <flopwise/combining.h>
#include <flopwise/error.h>
#include <flopwise/export.h>
#include <flopwise/fields.h>
#include <flopwise/gradients.h>
#include <flopwise/inspect.h>
#include <flopwise/interop.h>
#include <flopwise/kernel.h>
#include <flopwise/matmul.h>
#include <flopwise/native.h>
#include <flopwise/operators.h>
#include <flopwise/recording.h>
#include <flopwise/steps.h>
#include <flopwise/trace.h>
#include <flopwise/types.h>

namespace fw {

/// Such as "0.2.0".
FLOPWISE_API const char* version();

/// flopwise never prints. It gives its rare warnings, such as that LLVM is missing, to this
/// handler, which must not call flopwise.
FLOPWISE_API void on_warning(std::function<void(const std::string&)> handler);

}  // namespace fw
