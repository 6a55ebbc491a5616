#include "ir/identities.h"

#include <cmath>

#include "ir/evaluate.h"

namespace fw::ir {
namespace {

using Simpler = std::optional<Value>;

bool equals(Builder& b, Value value, double number) {
    return b.known(value) && value == b.number(b.type_of(value), number);
}

/// The operand of `value`, if that is the unary operation `op`.
Simpler operand_of(const Builder& b, Value value, Op op) {
    return b[value].op == op ? Simpler(b[value].args[0]) : std::nullopt;
}

bool is_normal_in(Type type, double value) {
    return type == Type::float32 ? std::isnormal(static_cast<float>(value)) : std::isnormal(value);
}

Simpler simplify_select(Builder& b, Value condition, Value if_true, Value if_false) {
    if (const auto taken = b.known(condition)) return taken->bits != 0 ? if_true : if_false;
    if (if_true == if_false) return if_true;
    if (const auto opposite = operand_of(b, condition, Op::bit_not)) {
        return b.select(*opposite, if_false, if_true);
    }
    const auto repeats = [&](Value arm) {
        return b[arm].op == Op::select && b[arm].args[0] == condition;
    };
    if (repeats(if_true)) return b.select(condition, b[if_true].args[1], if_false);
    if (repeats(if_false)) return b.select(condition, if_true, b[if_false].args[2]);
    if (b.type_of(if_true) != Type::boolean) return std::nullopt;
    if (equals(b, if_true, 1)) return b.apply(Op::bit_or, {condition, if_false});
    if (equals(b, if_false, 0)) return b.apply(Op::bit_and, {condition, if_true});
    if (!b.known(if_true) && !b.known(if_false)) return std::nullopt;
    const Value opposite = b.apply(Op::bit_not, {condition});
    return b.known(if_true) ? b.apply(Op::bit_and, {opposite, if_false})
                            : b.apply(Op::bit_or, {opposite, if_true});
}

/// Casts, shifts and masks treat each bit alone, so f(x | c) is f(x) | f(c). With a small c
/// outermost, neighbouring indices share whatever depends only on their upper bits.
Simpler lift_low_bits(Builder& b, const Inst& inst) {
    constexpr std::uint64_t most = 3;
    const bool is_cast = inst.op == Op::convert || inst.op == Op::bitcast;
    const bool is_by_constant =
        (inst.op == Op::shr || inst.op == Op::bit_and) && b.known(inst.args[1]);
    if (!(is_cast || is_by_constant) || !is_integer(inst.type)) return std::nullopt;
    const Inst& joined = b[inst.args[0]];
    if (joined.op != Op::bit_or || !is_integer(joined.type)) return std::nullopt;
    const auto low_bits = b.known(joined.args[1]);
    if (!low_bits || low_bits->bits > most) return std::nullopt;
    Values parts = joined.args;
    for (Value& part : parts) {
        Values args = inst.args;
        args[0] = part;
        part = b.pure(inst.op, inst.type, args);
    }
    return b.apply(Op::bit_or, parts);
}

/// Whether an earlier mask has left none of this one's bits.
bool is_masked_off(const Builder& b, Value x, Value mask) {
    x = operand_of(b, x, Op::bitcast).value_or(x);
    const auto earlier = b[x].op == Op::bit_and ? b.known(b[x].args[1]) : std::nullopt;
    const auto later = b.known(mask);
    return earlier && later && (earlier->bits & later->bits) == 0;
}

Simpler simplify_cast(Builder& b, const Inst& inst) {
    const Value x = inst.args[0];
    const Type from = b.type_of(x);
    if (from == inst.type) return x;
    if (inst.op == Op::bitcast) {
        const auto original = operand_of(b, x, Op::bitcast);
        return original ? Simpler(b.bitcast(*original, inst.type)) : std::nullopt;
    }
    if (inst.type == Type::boolean) {
        const auto original = operand_of(b, x, Op::convert);
        if (original && b.type_of(*original) == Type::boolean) return original;
        return b.apply(Op::ne, {x, b.number(from, 0)});
    }
    if (is_integer(from) && is_integer(inst.type) && size_of(from) == size_of(inst.type)) {
        return b.bitcast(x, inst.type);
    }
    // Widening loses nothing, and a device without wide types is glad to skip it.
    const auto narrow = operand_of(b, x, Op::convert);
    const bool was_word =
        narrow && is_integer(b.type_of(*narrow)) && size_of(b.type_of(*narrow)) == 4;
    if (narrow && ((from == Type::float64 && b.type_of(*narrow) == Type::float32) ||
                   (from == Type::int64 && was_word))) {
        return b.convert(*narrow, inst.type);
    }
    return std::nullopt;
}

/// The upper word of a widened int is its sign, which needs no wide type to find.
Simpler upper_word(Builder& b, Value x, Value count) {
    const auto narrow = operand_of(b, x, Op::convert);
    if (!narrow || b.type_of(*narrow) != Type::int32 || b.type_of(x) != Type::int64 ||
        !equals(b, count, 32))
        return std::nullopt;
    return b.convert(b.apply(Op::shr, {*narrow, b.number(Type::int32, 31)}), Type::int64);
}

/// A widened integer is compared with a constant in its own type. That is cheaper.
Simpler simplify_comparison(Builder& b, const Inst& inst) {
    const std::size_t fixed = b.known(inst.args[0]) ? 0 : 1;
    const auto constant = b.known(inst.args[fixed]);
    const auto narrow = operand_of(b, inst.args[1 - fixed], Op::convert);
    if (!constant || !narrow || !is_integer(constant->type)) return std::nullopt;
    const Type type = b.type_of(*narrow);
    if (!is_integer(type) || !holds_all(constant->type, type)) return std::nullopt;
    if (const auto held = constant->to(type)) {
        Values args(2, *narrow);
        args[fixed] = b.constant(*held);
        return b.apply(inst.op, args);
    }
    // It is beyond them all, so any will do.
    std::array<std::uint64_t, 3> bits{};
    bits[fixed] = constant->bits;
    return b.constant({Type::boolean, evaluate(inst.op, Type::boolean, constant->type, bits)});
}

Simpler simplify_exact(Builder& b, Op op, Value x, Value y) {
    const Type type = b.type_of(x);
    const bool by_zero = equals(b, y, 0);
    const bool by_all_ones = equals(b, y, -1);
    switch (op) {
        case Op::add:
        case Op::sub:
        case Op::bit_xor:
        case Op::shl: return by_zero ? Simpler(x) : std::nullopt;
        case Op::shr: return by_zero ? x : upper_word(b, x, y);
        case Op::mul:
        case Op::div: return equals(b, y, 1) ? x : (by_zero ? Simpler(y) : std::nullopt);
        case Op::bit_and:
            if (is_masked_off(b, x, y)) return b.number(type, 0);
            return by_all_ones || x == y ? x : (by_zero ? Simpler(y) : std::nullopt);
        case Op::bit_or: return by_zero || x == y ? x : (by_all_ones ? Simpler(y) : std::nullopt);
        case Op::rem: return by_zero ? Simpler(b.number(type, 0)) : std::nullopt;
        default: return std::nullopt;
    }
}

/// Three multiplications stay within 2 ULP, and overflow only where the true power does.
Simpler simplify_power(Builder& b, Value x, double exponent) {
    const Type type = b.type_of(x);
    const auto times = [&](Value p, Value q) { return b.apply(Op::mul, {p, q}); };
    if (exponent == 0) return b.number(type, 1);
    if (exponent == 1) return x;
    if (exponent == 2) return times(x, x);
    if (exponent == 3) return times(times(x, x), x);
    if (exponent == 4) return times(times(x, x), times(x, x));
    if (exponent == -1) return b.apply(Op::div, {b.number(type, 1), x});
    if (exponent != 0.5) return std::nullopt;
    // Unlike sqrt, pow gives +0 for -0 and +inf for -inf.
    return b.select(b.apply(Op::eq, {x, b.number(type, -INFINITY)}), b.number(type, INFINITY),
                    b.apply(Op::abs, {b.apply(Op::sqrt, {x})}));
}

Simpler simplify_with_constant(Builder& b, const Inst& inst, double constant) {
    const Value x = inst.args[0];
    const bool is_zero = constant == 0;
    switch (inst.op) {
        case Op::add:
            if (is_zero && std::signbit(constant)) return x;
            break;
        case Op::sub:
            if (is_zero && !std::signbit(constant)) return x;
            break;
        case Op::mul:
            if (constant == 1) return x;
            if (constant == -1) return b.apply(Op::neg, {x});
            break;
        case Op::div: {
            int exponent = 0;
            const bool is_exact = std::abs(std::frexp(constant, &exponent)) == 0.5;
            if ((is_exact || inst.flags.fast) && is_normal_in(inst.type, 1 / constant)) {
                return b.apply(Op::mul, {x, b.number(inst.type, 1 / constant)});
            }
            break;
        }
        case Op::pow: return simplify_power(b, x, constant);
        default: break;
    }
    // (x * c) * d as x * (c * d), and the same for sums.
    if (inst.flags.fast && is_commutative(inst.op) && b[x].op == inst.op && b[x].flags.fast) {
        const Values inner = b[x].args;
        if (!b.known(inner[1])) return std::nullopt;
        const Value merged = b.apply(inst.op, {inner[1], inst.args[1]});
        if (is_normal_in(inst.type, Scalar{inst.type, b[merged].imm}.as_double())) {
            return b.apply(inst.op, {inner[0], merged});
        }
    }
    return std::nullopt;
}

Simpler simplify_fma(Builder& b, const Values& args) {
    for (const std::size_t i : {0, 1}) {
        if (equals(b, args[i], 1)) return b.apply(Op::add, {args[1 - i], args[2]});
        if (equals(b, args[i], -1)) return b.apply(Op::sub, {args[2], args[1 - i]});
    }
    return std::nullopt;
}

Simpler simplify_unary(Builder& b, Op op, Value x) {
    if (op == Op::neg || op == Op::bit_not) return operand_of(b, x, op);
    if (op != Op::abs) return std::nullopt;
    const bool is_unsigned = is_integer(b.type_of(x)) && !is_signed_integer(b.type_of(x));
    return is_unsigned || b[x].op == Op::abs ? Simpler(x) : std::nullopt;
}

}  // namespace

Simpler apply_identities(Builder& b, const Inst& inst) {
    const Values& args = inst.args;
    if (inst.op == Op::select) return simplify_select(b, args[0], args[1], args[2]);
    if (inst.op == Op::retain) return equals(b, args[0], 1) ? Simpler(args[1]) : std::nullopt;
    if (inst.op == Op::fma) return simplify_fma(b, args);
    if (const auto lifted = lift_low_bits(b, inst)) return lifted;
    if (inst.op == Op::convert || inst.op == Op::bitcast) return simplify_cast(b, inst);
    if (args.size() == 1) return simplify_unary(b, inst.op, args[0]);
    if (args.size() != 2) return std::nullopt;
    if (info(inst.op).kind == Kind::comparison) return simplify_comparison(b, inst);
    if (!is_float(inst.type)) return simplify_exact(b, inst.op, args[0], args[1]);
    const auto constant = b.known(args[1]);
    return constant ? simplify_with_constant(b, inst, constant->as_double()) : std::nullopt;
}

}  // namespace fw::ir
