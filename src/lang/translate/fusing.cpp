#include "lang/translate/fusing.h"

#include <algorithm>

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;
using As = Written::As;

/// Each reading of a variable is an instruction of its own, until locals are promoted.
bool reads_alike(const ir::Builder& b, ir::Value x, ir::Value y, int depth = 6) {
    if (x == y) return true;
    const ir::Inst& one = b[x];
    const ir::Inst& other = b[y];
    const bool is_repeatable = is_pure(one.op) || one.op == Op::load || one.op == Op::read;
    return depth > 0 && is_repeatable && one.op == other.op && one.type == other.type &&
           one.ref == other.ref && one.imm == other.imm &&
           std::ranges::equal(one.args, other.args, [&](ir::Value p, ir::Value q) {
               return reads_alike(b, p, q, depth - 1);
           });
}

/// Nothing if it may not fuse, or has been folded or converted.
std::optional<std::pair<Term, Term>> factors_of(const Addend& x) {
    if (!x.written.can_fuse) return std::nullopt;
    const ir::Builder& b = *x.value.builder;
    const bool is_negated = b[x.value.value].op == Op::neg;
    const ir::Value inner = is_negated ? b[x.value.value].args[0] : x.value.value;
    if (b[inner].op != Op::mul) return std::nullopt;
    const Term first = x.value.with(b[inner].args[0]);
    const Term second = x.value.with(b[inner].args[1]);
    return std::pair(first, is_negated ? -second : second);
}

Term sum(const Addend& a, const Addend& b, bool subtracts) {
    const ir::Flags flags = a.value.builder->flags;
    const As left = a.written.as;
    const As right = subtracts ? b.written.negated().as : b.written.as;
    const bool can_cancel =
        left != As::other && right != As::other && std::max(left, right) == As::product;
    const auto with_sign = [&](Term x) { return subtracts ? -x : x; };
    if (flags.contract && is_float(a.value.type()) && (flags.fast || !can_cancel)) {
        // Of two products, the earlier is the likelier to be the same all through a loop.
        if (const auto factors = factors_of(b))
            return apply(Op::fma, factors->first, with_sign(factors->second), a.value);
        if (const auto factors = factors_of(a))
            return apply(Op::fma, factors->first, factors->second, with_sign(b.value));
    }
    return subtracts ? a.value - b.value : a.value + b.value;
}

}  // namespace

Written Written::product_of(Term a, Term b) {
    return {reads_alike(*a.builder, a.value, b.value) ? As::square : As::product, true};
}

Written Written::power_to(Term exponent) {
    const std::optional<Scalar> known = exponent.builder->known(exponent.value);
    const double n = known ? known->as_double() : 0;
    if (n == 2 || n == 4) return {As::square, true};
    return n == 3 ? Written{As::product, true} : Written{};
}

Term add(const Addend& a, const Addend& b) {
    return sum(a, b, false);
}

Term subtract(const Addend& a, const Addend& b) {
    return sum(a, b, true);
}

}  // namespace fw::lang
