// NVIDIA's Vulkan compiler loses values that live across its own 64-bit division: `(a // b) % 2` is
// wrong for half of all inputs, and `q != 0 ? q - 1 : q` gives garbage.
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;

struct Division {
    Term quotient;
    Term rest;
};

/// Each step takes off an estimate that is never too large, and is good to 19 bits.
Division divide_unsigned(Term a, Term b) {
    const Term real = b.to(Type::float32);
    const Term reciprocal = real.number(1 - 0x1p-20) / real;
    Division result{a.number(0), a};
    for (int step = 0; step < 4; ++step) {
        const Term part = (result.rest.to(Type::float32) * reciprocal).to(a.type());
        result = {result.quotient + part, result.rest - part * b};
    }
    const Term is_short = result.rest >= b;
    return {result.quotient + is_short.to(a.type()),
            select(is_short, result.rest - b, result.rest)};
}

Division divide_signed(Term a, Term b) {
    const auto magnitude = [](Term x) { return apply(Op::abs, x).to(Type::uint64); };
    const auto with_sign = [](Term x, Term is_negative) {
        return select(is_negative, -x.to(Type::int64), x.to(Type::int64));
    };
    const auto [quotient, rest] = divide_unsigned(magnitude(a), magnitude(b));
    return {with_sign(quotient, (a ^ b) < 0), with_sign(rest, a < 0)};
}

class LongDivider final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        // The driver multiplies in place of dividing by a constant.
        if ((inst.op != Op::div && inst.op != Op::rem) || !is_integer(inst.type) ||
            size_of(inst.type) != 8 || out_.known(args[1]))
            return Rewriter::replace(inst, args);
        const auto divide = is_signed_integer(inst.type) ? divide_signed : divide_unsigned;
        const Division result = divide({&out_, args[0]}, {&out_, args[1]});
        return (inst.op == Op::div ? result.quotient : result.rest).value;
    }
};

}  // namespace

ir::Function expand_long_division(const ir::Function& function) {
    return ir::rewritten<LongDivider>(function);
}

}  // namespace fw::lower
