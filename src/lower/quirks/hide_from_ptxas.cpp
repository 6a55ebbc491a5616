// NVIDIA's assembler, which is behind all its APIs, gets two things wrong. It makes `c ? -0 : -1`
// from an integer, and so loses the zero's sign. And it takes `-1 < |x|` for true, even of a NaN.
// Neither happens with a constant that arrives at run time.
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Value;

class ConstantHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    Value hidden(Value constant) { return opaque(Term{&out_, constant}).value; }

    /// The optimiser before it may yet negate or scale the zero, so either sign counts.
    Value choice(Value condition, Value if_true, Value if_false) {
        const auto arm = [&](Value value) {
            return out_.known(value)->as_double() == 0 ? hidden(value) : value;
        };
        return out_.select(condition, arm(if_true), arm(if_false));
    }

    /// Whether it may be |x| or -|x|, and the other is a constant on the other side of 0, or at it.
    bool is_foregone(Value value, Value other) const {
        const bool is_negated = out_[value].op == Op::neg;
        const auto bound = out_.known(other);
        const Op op = out_[is_negated ? out_[value].args[0] : value].op;
        const bool is_plain =
            op == Op::input || op == Op::add || op == Op::sub || op == Op::mul || op == Op::fma;
        if (!bound || is_plain) return false;
        return op == Op::copysign ||
               (is_negated ? bound->as_double() >= 0 : bound->as_double() <= 0);
    }

    Value replace(const ir::Inst& inst, const ir::Values& given) override {
        ir::Values args = given;
        if (is_float(inst.type) && inst.op == Op::select && out_.known(args[1]) &&
            out_.known(args[2]))
            return choice(args[0], args[1], args[2]);
        if (is_float(inst.type) && inst.op == Op::convert && out_.type_of(args[0]) == Type::boolean)
            return choice(args[0], out_.number(inst.type, 1), out_.number(inst.type, 0));
        for (int i = 0;
             i < 2 && (inst.op == Op::lt || inst.op == Op::le) && is_float(out_.type_of(args[0]));
             ++i) {
            if (is_foregone(given[1 - i], given[i])) args[i] = hidden(given[i]);
        }
        return Rewriter::replace(inst, args);
    }
};

}  // namespace

ir::Function hide_from_ptxas(const ir::Function& function) {
    ir::Function hidden = ir::rewritten<ConstantHider>(function);
    ir::remove_dead_code(hidden);
    return hidden;
}

}  // namespace fw::lower
