// Hardware agrees on which results are NaN, but not on their signs and payloads.
#include <cmath>
#include "ir/rewriter.h"
#include "ir/term.h"
#include "lower/lower.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Value;

class NanCanonicalizer final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    /// In integers, since an optimiser may take one NaN to be as good as another.
    Value canonical(Value value) {
        const Term x{&out_, value};
        if (!is_float(x.type())) return value;
        const bool is_double = x.type() == Type::float64;
        const Type word = is_double ? Type::uint64 : Type::uint32;
        const Term bits = x.bits_as(word);
        const Term infinity = x.number(INFINITY).bits_as(word);
        const Term quiet = infinity | infinity >> 1;
        return select((bits << 1) > (infinity << 1), quiet, bits).bits_as(x.type()).value;
    }

    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        const bool shows_bits = inst.op == Op::output || inst.op == Op::write ||
                                inst.op == Op::bitcast || inst.op == Op::copysign ||
                                inst.op == Op::pack_half;
        if (!shows_bits) return Rewriter::visit(value);
        ir::Values args = mapped(inst.args);
        args.back() = canonical(args.back());
        if (inst.op == Op::output) return out_.output(inst.ref, inst.imm, args[0]);
        bind(value, inst.op == Op::write ? out_.access(inst.op, inst.ref, inst.type, args)
                                         : replace(inst, args));
    }
};

}  // namespace

ir::Function canonicalize_nans(const ir::Function& function) {
    return ir::rewritten<NanCanonicalizer>(function);
}

}  // namespace fw::lower
