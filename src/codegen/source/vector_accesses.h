#pragma once

#include <map>

#include "codegen/launch.h"
#include "ir/function.h"

namespace fw::codegen::source {

/// A read or a write that is one lane of an aligned vector. The vector moves at its first read, or
/// at its last write.
struct VectorLane {
    /// The member that comes first in the code.
    ir::Value first;
    int lane = 0;
    int lanes = 0;
    bool is_last = false;
};

/// Only CUDA's compiler would join them itself.
std::map<const ir::Inst*, VectorLane> find_vector_accesses(const ir::Function& function,
                                                           const Variant& variant, int most_lanes);

}  // namespace fw::codegen::source
