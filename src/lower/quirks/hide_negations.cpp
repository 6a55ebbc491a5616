// NVIDIA's Vulkan compiler negates an integer in the narrowest type that it came from, and can then
// widen the result wrongly: abs of an int8 of -128 stays negative. It cannot if the zero that the
// integer is taken from arrives at run time.
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;

class NegationHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    Term negated(ir::Value x) {
        const Term value{&out_, x};
        return value.with(out_.hidden_zero()).to(value.type()) - value;
    }

    bool equals(ir::Value value, double number) const {
        const auto known = out_.known(value);
        return known && known->as_double() == number;
    }

    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        if (!is_signed_integer(inst.type)) return Rewriter::replace(inst, args);
        if (inst.op == Op::neg || (inst.op == Op::mul && equals(args[1], -1)))
            return negated(args[0]).value;
        if (inst.op == Op::sub && equals(args[0], 0)) return negated(args[1]).value;
        if (inst.op != Op::abs) return Rewriter::replace(inst, args);
        const Term x{&out_, args[0]};
        return select(x < 0, negated(x.value), x).value;
    }
};

}  // namespace

ir::Function hide_negations(const ir::Function& function) {
    return ir::rewritten<NegationHider>(function);
}

}  // namespace fw::lower
