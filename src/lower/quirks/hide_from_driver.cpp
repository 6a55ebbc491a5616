// Shader compilers rewrite floats in ways that change results. None of them can see through
// adding, to the bits, a zero that arrives at run time, so that hides what they must not use.
//
// All take x * 0 for 0, 0 < |a| for a != 0, a != a for false, and a < b ? a : b for a min that
// skips NaN. In OpenGL ES they also take (a + b) - a for b and !(a < b) for a >= b. And NVIDIA's,
// on seeing that one value is minus another, negates its bits as an integer: with a - b = -1, b - a
// is 4. Mesa's takes int(float(i)) for i.
#include <algorithm>
#include <cmath>
#include <set>

#include "ir/passes.h"
#include "ir/rewriter.h"
#include "lower/quirks/quirks.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

constexpr std::uint32_t sign_bit = 0x80000000;

bool rounds(Op op) {
    return op == Op::add || op == Op::sub || op == Op::mul || op == Op::div || op == Op::fma;
}

class Hider final : public ir::Rewriter {
public:
    Hider(const ir::Function& source, ir::Builder& out, Licence licence)
        : Rewriter(source, out), reassociates_(licence == Licence::reassociates) {}

private:
    Value word(std::uint32_t bits) { return out_.constant(Scalar::of(bits)); }

    /// With `flip` for the sign bit, it negates too. An exclusive or would cancel when done twice.
    Value hide(Value value, std::uint32_t flip = 0) {
        const Type type = out_.type_of(value);
        if (type == Type::boolean)
            return out_.convert(hide(out_.convert(value, Type::uint32)), type);
        if (type == Type::float64) {
            return out_.apply(Op::mul,
                              {value, out_.convert(hide(out_.number(Type::float32, 1)), type)});
        }
        const Value key = out_.apply(Op::add, {out_.hidden_zero(), word(flip)});
        const Value hidden = out_.bitcast(
            out_.apply(Op::add, {out_.bitcast(castable(value), Type::uint32), key}), type);
        return *hidden_.insert(hidden).first;
    }

    /// The same float, such that the driver cannot take it for minus another.
    Value castable(Value value) {
        const ir::Inst inst = out_[value];
        if (!reassociates_ || inst.type != Type::float32) return value;
        if (inst.op == Op::neg) return hide(inst.args[0], sign_bit);
        if (!inst.flags.fast || !rounds(inst.op)) return value;
        // Each gets a 1 of its own, so that no two of these products look related.
        const Value zero = out_.apply(Op::mul, {out_.hidden_zero(), word(++ones_)});
        const Value one = out_.apply(Op::bit_or, {zero, word(Scalar::of(1.0F).bits)});
        const ir::FlagScope strict(out_, {});
        return out_.apply(Op::mul, {value, out_.bitcast(one, Type::float32)});
    }

    /// An operand of arithmetic that may not be reassociated.
    Value strict_operand(Value value, bool is_factor) {
        if (const auto constant = out_.known(value))
            return is_factor && constant->as_double() < 0 ? hide(value) : value;
        if (out_[value].op == Op::neg) return castable(value);
        return hidden_.contains(value) ? value : hide(value);
    }

    /// Even as a variable's first value, a zero can reach a product once the driver unrolls a loop.
    Value constant(Scalar scalar) override {
        const Value value = out_.constant(scalar);
        if (!is_float(scalar.type) ||
            (scalar.as_double() != 0 && std::isfinite(scalar.as_double())))
            return value;
        return out_.convert(hide(out_.convert(value, Type::float32)), scalar.type);
    }

    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (inst.op != Op::output) return Rewriter::visit(value);
        out_.output(inst.ref, inst.imm, castable(mapped(inst.args[0])));
    }

    Value replace(const ir::Inst& inst, const ir::Values& given) override {
        if (given.empty() || !is_float(out_.type_of(given.back())))
            return Rewriter::replace(inst, given);
        ir::Values args = given;
        const Op op = inst.op;
        if (op == Op::select) {
            const ir::Values compared = source_[inst.args[0]].args;
            const auto is_compared = [&](int arm) {
                return std::ranges::count(compared, inst.args[arm]) > 0;
            };
            args[1] = is_compared(1) && is_compared(2) ? hide(args[1]) : castable(args[1]);
            args[2] = castable(args[2]);
        } else if (op == Op::bitcast) {
            args[0] = castable(args[0]);
        } else if ((op == Op::convert && !inst.flags.fast) ||
                   (op == Op::abs && source_[inst.args[0]].op == Op::sqrt)) {
            args[0] = hide(args[0]);  // The root of -0 is -0.
        } else if (args.size() == 2 && args[0] == args[1] && op != Op::mul && op != Op::add) {
            args[1] = hide(args[1]);
        }
        if (reassociates_ && rounds(op) && !inst.flags.fast) return strict_arithmetic(inst, args);
        const Value result = Rewriter::replace(inst, args);
        const bool may_move =
            info(op).kind == ir::Kind::comparison || (op == Op::sqrt && !inst.flags.fast);
        return reassociates_ && may_move ? hide(result) : result;
    }

    Value strict_arithmetic(const ir::Inst& inst, ir::Values args) {
        const bool subtracts = inst.op == Op::sub;
        if (subtracts) args[1] = out_.apply(Op::neg, {args[1]});
        for (std::size_t i = 0; i < args.size(); ++i) {
            args[i] = strict_operand(args[i], i < 2 && inst.op != Op::add && !subtracts);
        }
        return hide(out_.apply(subtracts ? Op::add : inst.op, args));
    }

    bool reassociates_;
    std::set<Value> hidden_;
    std::uint32_t ones_ = 0;
};

}  // namespace

ir::Function hide_from_driver(const ir::Function& function, Licence licence) {
    ir::Function hidden = ir::rewritten<Hider>(function, licence);
    ir::remove_dead_code(hidden);
    return hidden;
}

}  // namespace fw::lower
