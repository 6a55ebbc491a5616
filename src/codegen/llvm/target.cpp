#include "codegen/llvm/generate.h"

namespace fw::codegen::llvm {
namespace {

class LlvmGenerator final : public Generator {
public:
    explicit LlvmGenerator(Isa isa) : isa_(isa) {}

    std::string write(const Code& code, const Target& /*target*/) const override {
        return generate(code.function, code.variant, isa_);
    }

private:
    Isa isa_;
};

lower::Traits traits_for(Isa isa) {
    return {.has_fma = isa != Isa::sse2,
            .rounds_long_integers_twice = isa == Isa::neon,
            .garbles_bit_masks = isa == Isa::avx512,
            .float_rsqrt_guess_bits = isa == Isa::avx512 ? 14 : (isa == Isa::avx2 ? 12 : 0),
            .double_rsqrt_guess_bits = isa == Isa::avx512 ? 14 : 0,
            .has_native = [isa](const ir::Inst& inst) {
                if (is_atomic(inst.op))
                    return inst.op == ir::Op::atomic_add || is_integer(inst.type);
                if (inst.op == ir::Op::mul_high) return true;
                return isa != Isa::sse2 &&
                       (inst.op == ir::Op::pack_half || inst.op == ir::Op::unpack_half);
            }};
}

SweepLimits sweeps_for(Isa isa) {
    // A team is one chunk. Down the columns, the prefetcher can follow only so many rows.
    const int lanes = vector_bytes(isa) / 4;
    return {.fewest_lanes = lanes,
            .most_lanes = 4 * lanes,
            .most_lanes_of_doubles = 2 * lanes,
            .has_teams = true,
            .enough_elements = 1024L * lanes,
            .most_steps_across_rows = 64,
            .unrolled = 2,
            .keeps_values = true};
}

}  // namespace

Target cpu_target(Isa isa) {
    return {.name = "cpu",
            .limits = {.vector_bytes = vector_bytes(isa), .sweeps = sweeps_for(isa)},
            .traits = traits_for(isa),
            .generator = std::make_shared<LlvmGenerator>(isa)};
}

}  // namespace fw::codegen::llvm
