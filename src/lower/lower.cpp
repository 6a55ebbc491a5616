#include "lower/lower.h"

#include "ir/analysis.h"
#include "ir/passes.h"
#include "lower/quirks/quirks.h"
#include "support/fp_mode.h"

namespace fw::lower {

ir::Function for_target(const ir::Function& function, const Traits& target, bool is_reproducible) {
    const IeeeMode mode;
    ir::Function lowered = ir::regroup_products(ir::drop_needless_checks(function));
    if (target.assumes_loops_end) lowered = hide_exits(lowered);
    if (is_reproducible) lowered = make_reproducible(lowered, target);
    if (scatters(lowered)) lowered = expand_atomics(lowered, target);
    lowered = expand_math(lowered, target);
    ir::remove_dead_code(lowered);
    lowered = ir::optimize(guard_edge_cases(lowered));
    if (target.garbles_long_idioms) lowered = hide_long_results(lowered);
    if (target.narrows_negations) lowered = hide_negations(lowered);
    if (target.loses_loop_results) lowered = pin_loop_results(lowered);
    if (target.cuts_loops) lowered = detect_cut_loops(lowered);
    if (target.widens_offsets_wrongly) lowered = hide_offsets(lowered);
    if (target.meets_ptxas) lowered = hide_from_ptxas(lowered);
    if (target.garbles_bit_masks) lowered = hide_bit_masks(lowered);
    if (target.misrounds_constants) lowered = hide_rounded_values(lowered);
    if (target.licence != Licence::none) lowered = hide_from_driver(lowered, target.licence);
    ir::verify(lowered);
    return lowered;
}

}  // namespace fw::lower
