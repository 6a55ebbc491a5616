#include "codegen/source/dialect.h"

namespace fw::codegen::source {

std::string_view ComputeSyntax::atomic_name(const ir::Inst& inst, bool is_shared) const {
    if (is_float(inst.type) && inst.op != ir::Op::atomic_add) return {};
    if (is_float(inst.type)) return float_adds.at(is_shared ? 1 : 0).at(size_of(inst.type) / 8);
    if (is_shared && size_of(inst.type) > widest_shared_atomic) return {};
    return atomics.at(size_of(inst.type) / 8)
        .at(static_cast<int>(inst.op) - static_cast<int>(ir::Op::atomic_add));
}

std::string_view Dialect::spelling_of(const ir::Inst& inst) const {
    if (inst.op == ir::Op::mul_high) return mul_high;
    if (is_atomic(inst.op)) return compute.atomic_name(inst);
    for (const Spelling& spelling : spellings) {
        const std::string_view format =
            inst.type == ir::Type::float64 ? spelling.for_double : spelling.for_float;
        if (spelling.op == inst.op && !format.empty() &&
            (inst.flags.fast || !spelling.is_approximate)) {
            return format;
        }
    }
    return {};
}

lower::Traits Dialect::traits(bool knows_approximations) const {
    return {.has_fma = has_fma,
            .has_mad = true,
            .is_ieee = is_ieee,
            .assumes_loops_end = true,
            .widens_offsets_wrongly = true,
            .meets_ptxas = true,
            .licence = licence,
            .float_rsqrt_guess_bits = rsqrt_guess_bits,
            .has_native = [dialect = *this, knows_approximations](ir::Inst inst) {
                inst.flags.fast = inst.flags.fast && knows_approximations;
                return !dialect.spelling_of(inst).empty();
            }};
}

}  // namespace fw::codegen::source
