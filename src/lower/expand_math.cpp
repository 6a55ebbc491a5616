#include "ir/analysis.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/lower.h"
#include "math/library.h"

namespace fw::lower {
namespace {

using ir::Op;

/// From products of 16 bits, none of whose sums can overflow.
ir::Term upper_product(ir::Term a, ir::Term b) {
    const ir::Term low = (a & 0xffff) * (b & 0xffff);
    const ir::Term middle = (a >> 16) * (b & 0xffff) + (low >> 16);
    const ir::Term other = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
    return (a >> 16) * (b >> 16) + (middle >> 16) + (other >> 16);
}

/// A 64-bit integer that a double holds, and that rounds to the same float.
ir::Term rounded_to_odd(ir::Term x) {
    constexpr double lost = 0x7ff;
    const ir::Term odd = (x | ((x & lost) + lost)) & ~x.number(lost);
    return select((apply(Op::abs, x) >> 53) == 0, x, odd);
}

class MathExpander final : public ir::Rewriter {
public:
    MathExpander(const ir::Function& source, ir::Builder& out, const Traits& target)
        : Rewriter(source, out), target_(target) {}

    bool expanded_any = false;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        // It may fuse, as a * b + c may: rsqrt is within the bound of either step.
        if (inst.flags.contract && is_inverse_root(source_, inst)) {
            const ir::Inst root{.op = Op::rsqrt, .type = inst.type, .flags = inst.flags};
            return replace(root, mapped(source_[inst.args[1]].args));
        }
        if (inst.op == Op::fma && inst.flags.contract && target_.has_fma) {
            // Now that it surely rounds once, it folds.
            const ir::FlagScope settled(out_, {.fast = inst.flags.fast});
            return Rewriter::replace(inst, args);
        }
        if (inst.op == Op::fma && inst.flags.contract && !target_.has_mad) {
            return out_.apply(Op::add, {out_.apply(Op::mul, {args[0], args[1]}), args[2]});
        }
        if (inst.op == Op::mul_high && !target_.has_native(inst))
            return upper_product({&out_, args[0]}, {&out_, args[1]}).value;
        if (inst.op == Op::convert && inst.type == ir::Type::float32 &&
            target_.rounds_long_integers_twice && is_integer(out_.type_of(args[0])) &&
            size_of(out_.type_of(args[0])) == 8)
            return rounded_to_odd({&out_, args[0]}).to(inst.type).value;
        if (!needs_library(inst)) return Rewriter::replace(inst, args);
        expanded_any = true;
        const bool is_double = inst.type == ir::Type::float64;
        const math::Hardware hardware{target_.has_fma, is_double ? target_.double_rsqrt_guess_bits
                                                                 : target_.float_rsqrt_guess_bits};
        const ir::Type real = is_double ? ir::Type::float64 : ir::Type::float32;
        return inline_call(out_, math::implementation(inst.op, real, inst.flags.fast, hardware),
                           args)[0];
    }

    bool needs_library(const ir::Inst& inst) const {
        switch (inst.op) {
            case Op::inverse_guess:
            case Op::rsqrt_guess: return false;
            case Op::fma: return !inst.flags.contract && !target_.has_fma;
            case Op::floor:
            case Op::ceil:
            case Op::trunc:
            case Op::rint:
                return target_.has_rough_double_rounding && inst.type == ir::Type::float64;
            case Op::div:
            case Op::sqrt:
                return is_float(inst.type) && !inst.flags.unchecked &&
                       (inst.type == ir::Type::float64 ? target_.has_rough_double_division
                                                       : target_.has_rough_division);
            default: return info(inst.op).kind == ir::Kind::math && !target_.has_native(inst);
        }
    }

    const Traits& target_;
};

}  // namespace

ir::Function expand_math(const ir::Function& function, const Traits& target) {
    ir::Builder out(function.parameters);
    MathExpander expander(function, out, target);
    expander.run();
    ir::Function expanded = std::move(out).finish();
    // A library function may call others, which the target may have.
    return expander.expanded_any ? expand_math(expanded, target) : expanded;
}

}  // namespace fw::lower
