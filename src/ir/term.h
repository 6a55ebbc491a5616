// Arithmetic notation for building IR.
#pragma once

#include <cmath>

#include "ir/builder.h"

namespace fw::ir {

/// A value that knows its builder. A plain number beside it takes its type.
struct Term {
    Builder* builder;
    Value value;

    Type type() const { return builder->type_of(value); }
    Term with(Value other) const { return {builder, other}; }
    Term number(double n) const { return with(builder->number(type(), n)); }
    Term to(Type target) const { return with(builder->convert(value, target)); }
    Term bits_as(Type target) const { return with(builder->bitcast(value, target)); }
};

template <class... Rest>
Term apply(Op op, Term first, Rest... rest) {
    return first.with(first.builder->apply(op, {first.value, rest.value...}));
}

inline Term select(Term condition, Term if_true, Term if_false) {
    return apply(Op::select, condition, if_true, if_false);
}

#define FW_TERM_OPERATOR(symbol, op, left, right)   \
    inline Term operator symbol(Term a, Term b) {   \
        return apply(Op::op, left, right);          \
    }                                               \
    inline Term operator symbol(Term a, double b) { \
        return a symbol a.number(b);                \
    }                                               \
    inline Term operator symbol(double a, Term b) { \
        return b.number(a) symbol b;                \
    }

FW_TERM_OPERATOR(+, add, a, b)
FW_TERM_OPERATOR(-, sub, a, b)
FW_TERM_OPERATOR(*, mul, a, b)
FW_TERM_OPERATOR(/, div, a, b)
FW_TERM_OPERATOR(&, bit_and, a, b)
FW_TERM_OPERATOR(|, bit_or, a, b)
FW_TERM_OPERATOR(^, bit_xor, a, b)
FW_TERM_OPERATOR(<<, shl, a, b)
FW_TERM_OPERATOR(>>, shr, a, b)
FW_TERM_OPERATOR(==, eq, a, b)
FW_TERM_OPERATOR(!=, ne, a, b)
FW_TERM_OPERATOR(<, lt, a, b)
FW_TERM_OPERATOR(<=, le, a, b)
FW_TERM_OPERATOR(>, lt, b, a)
FW_TERM_OPERATOR(>=, le, b, a)
#undef FW_TERM_OPERATOR

inline Term operator-(Term a) {
    return apply(Op::neg, a);
}

inline Term operator~(Term a) {
    return apply(Op::bit_not, a);
}

/// Knuth's: the rounded sum, and its exact error.
inline std::array<Term, 2> two_sum(Term a, Term b) {
    const Term sum = a + b;
    const Term part_of_b = sum - a;
    return {sum, (a - (sum - part_of_b)) + (b - part_of_b)};
}

/// A value and its error, as one. A zero keeps its sign, and an infinity has no error.
inline Term corrected(Term value, Term error) {
    const Term size = apply(Op::abs, error);
    return select((size > 0) & (size < INFINITY), value + error, value);
}

/// The same float, of which a driver's optimiser knows nothing.
inline Term opaque(Term x) {
    const Type word = x.type() == Type::float64 ? Type::uint64 : Type::uint32;
    return (x.bits_as(word) + x.with(x.builder->hidden_zero()).to(word)).bits_as(x.type());
}

}  // namespace fw::ir
