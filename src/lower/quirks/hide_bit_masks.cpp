// With AVX-512, LLVM makes one instruction of `c ? a & k | b & ~k : a` for a constant k, and at
// least up to version 21 can give it the wrong truth table: pow(-2, 3) came out as 8. It has no
// such pattern for a k that arrives at run time.
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;

class MaskHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    Term masked(Term bits, std::uint64_t mask) {
        const Term zero = bits.with(out_.hidden_zero()).to(bits.type());
        return bits & (zero + bits.with(out_.constant({bits.type(), mask})));
    }

    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        const auto arg = [&](std::size_t i) { return Term{&out_, args[i]}; };
        if (inst.op == Op::copysign) {
            const Type bits = inst.type == Type::float64 ? Type::uint64 : Type::uint32;
            const std::uint64_t sign = std::uint64_t{1} << (bits_of(bits) - 1);
            const Term magnitude = masked(arg(0).bits_as(bits), sign - 1);
            return (magnitude | masked(arg(1).bits_as(bits), sign)).bits_as(inst.type).value;
        }
        const bool is_mask = inst.op == Op::bit_and && is_integer(inst.type) && out_.known(args[1]);
        return is_mask ? masked(arg(0), out_[args[1]].imm).value : Rewriter::replace(inst, args);
    }
};

}  // namespace

ir::Function hide_bit_masks(const ir::Function& function) {
    return ir::rewritten<MaskHider>(function);
}

}  // namespace fw::lower
