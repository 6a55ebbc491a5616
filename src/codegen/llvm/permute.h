#pragma once

#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// Makes `count` vectors from the lanes of the sources. All have `length` elements, and on each
/// side they are numbered as if they lay end to end.
///
/// Sources merge in pairs, and each merged vector serves as many results as it has room for. So a
/// transpose of n vectors takes n log n shuffles. LLVM would take one large shuffle into scalars.
std::vector<std::string> permute(Writer& out, const std::string& element, int length,
                                 std::span<const std::string> sources, int count,
                                 FunctionRef<int(int)> source_lane);

/// Each lane's components side by side, in pieces of `length`.
std::vector<std::string> interleave(Writer& out, const std::string& element,
                                    const std::vector<std::string>& components, int length);

}  // namespace fw::codegen::llvm
