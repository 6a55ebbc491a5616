// Where only the lowest bit of a sum is wanted, NVIDIA's Vulkan compiler works it out among bools,
// and beside a 64-bit division takes an even term for an odd one: `(a // b) % 2` came out wrong for
// half of all inputs. It cannot do that if it does not know that a mask is a single bit.
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/lower.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Value;

class BitHider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    bool equals(Value value, double number) const {
        const auto known = out_.known(value);
        return known && known->as_double() == number;
    }

    Term hidden(Term mask) { return mask + mask.with(out_.hidden_zero()).to(mask.type()); }

    bool may_be_one_bit(Value value) const {
        const ir::Inst& inst = out_[value];
        switch (inst.op) {
            case Op::convert:
            case Op::bitcast: return may_be_one_bit(inst.args[0]);
            case Op::select: return out_.known(inst.args[1]) && out_.known(inst.args[2]);
            case Op::shr: return equals(inst.args[1], bits_of(inst.type) - 1);
            case Op::min: return equals(inst.args[1], 1);
            default: return inst.type == ir::Type::boolean || equals(value, 1);
        }
    }

    Value replace(const ir::Inst& inst, const ir::Values& given) override {
        ir::Values args = given;
        if (!is_integer(inst.type)) return Rewriter::replace(inst, args);
        if (inst.op == Op::rem && (equals(args[1], 2) || equals(args[1], -2))) {
            const Term x{&out_, args[0]};
            const Term bit = x & hidden(x.number(1));
            return (is_signed_integer(inst.type) ? select(x < 0, -bit, bit) : bit).value;
        }
        for (Value& arg : args) {
            const Term mask{&out_, arg};
            const bool leaves_one_bit = inst.op == Op::bit_or
                                            ? out_.known(arg) && equals((~mask).value, 1)
                                            : inst.op == Op::bit_and && may_be_one_bit(arg);
            if (leaves_one_bit) arg = hidden(mask).value;
        }
        return Rewriter::replace(inst, args);
    }
};

}  // namespace

ir::Function hide_single_bits(const ir::Function& function) {
    return ir::rewritten<BitHider>(function);
}

}  // namespace fw::lower
