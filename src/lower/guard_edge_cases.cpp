#include <cmath>

#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/lower.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;

Term guarded_division(Op op, Term a, Term b) {
    // The lowest value divided by -1 traps on x86, as a zero divisor does.
    const Term is_zero = b == 0;
    const Term negates = is_signed_integer(b.type()) ? b == -1 : is_zero.number(0);
    const Term plain = apply(op, a, select(is_zero | negates, b.number(1), b));
    return op == Op::rem ? plain : select(is_zero, a.number(0), select(negates, -a, plain));
}

Term guarded_shift(Op op, Term a, Term count) {
    const int width = bits_of(a.type());
    const Term distance = count.to(width == 64 ? Type::uint64 : Type::uint32);
    if (op == Op::shr && is_signed_integer(a.type())) {
        return apply(op, a, apply(Op::min, distance, distance.number(width - 1)).to(a.type()));
    }
    return select(distance < width, apply(op, a, count), a.number(0));
}

Term saturated(Term x, Type type) {
    const auto limit = [&](auto value) {
        return x.with(x.builder->constant(Scalar::of(value))).to(type);
    };
    const double beyond = std::ldexp(1.0, bits_of(type) - (is_signed_integer(type) ? 1 : 0));
    const auto lowest = static_cast<double>(lowest_of(type));
    const Term low = select(x <= lowest, limit(lowest_of(type)), limit(0));
    return select(x >= beyond, limit(highest_of(type)), select(x > lowest, x.to(type), low));
}

/// In this order, a constant `b` leaves one compare and select, which x86 does in one instruction.
Term nan_wins(Op op, Term a, Term b) {
    return select(apply(Op::ne, b, b), b, select(op == Op::min ? b < a : a < b, b, a));
}

class EdgeGuard final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    ir::Value replace(const ir::Inst& inst, const ir::Values& args) override {
        const auto arg = [&](std::size_t i) { return Term{&out_, args[i]}; };
        const Op op = inst.op;
        if (is_float(inst.type) && (op == Op::min || op == Op::max)) {
            return nan_wins(op, arg(0), arg(1)).value;
        }
        if (!is_integer(inst.type) || inst.flags.unchecked) return Rewriter::replace(inst, args);
        const ir::FlagScope guarded(out_, {.unchecked = true});
        if (op == Op::div || op == Op::rem) return guarded_division(op, arg(0), arg(1)).value;
        if (op == Op::shl || op == Op::shr) return guarded_shift(op, arg(0), arg(1)).value;
        if (op == Op::convert && is_float(arg(0).type())) return saturated(arg(0), inst.type).value;
        return Rewriter::replace(inst, args);
    }
};

}  // namespace

ir::Function guard_edge_cases(const ir::Function& function) {
    return ir::rewritten<EdgeGuard>(function);
}

}  // namespace fw::lower
