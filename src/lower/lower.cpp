#include "lower/lower.h"

#include "ir/passes.h"
#include "support/fp_mode.h"

namespace fw::lower {

ir::Function for_target(const ir::Function& function, const Target& target) {
    const IeeeMode mode;
    ir::Function lowered = expand_math(function, target);
    ir::remove_dead_code(lowered);
    if (target.has_fma) lowered = ir::fuse_multiply_adds(lowered);
    return ir::optimize(guard_edge_cases(lowered));
}

}  // namespace fw::lower
