#include "lower/accumulator.h"

#include <cmath>

#include "ir/rewriter.h"

namespace fw::lower {

using ir::Op;
using ir::Term;
using ir::Values;

Values Accumulator::first_state() const {
    Values state;
    for (const Scalar part : combiner_->identity) state.push_back(b_->constant(part));
    if (is_compensated()) state.push_back(state[0]);
    // If nothing beats the identity, the first term equals it.
    if (has_steps_) state[1] = b_->number(ir::Type::int32, 0);
    return state;
}

Values Accumulator::add(const Values& state, const Values& item) const {
    if (!is_compensated()) return join(state, item);
    const auto [sum, error] = two_sum(term(state[0]), term(item[0]));
    return {sum.value, (term(state[1]) + error).value};
}

Values Accumulator::as_item(const Values& state) const {
    if (!is_compensated()) return state;
    // An infinite sum has no error to add.
    const Term error = term(state[1]);
    return {select(apply(Op::abs, error) < INFINITY, term(state[0]) + error, term(state[0])).value};
}

Values Accumulator::alone(const Values& item) const {
    // A sum is never -0.
    return is_compensated() ? merge({first_state()[0]}, item) : item;
}

Values Accumulator::join(const Values& earlier, const Values& later) const {
    if (!has_steps_) return merge(earlier, later);
    const Term a = term(earlier[0]);
    const Term b = term(later[0]);
    // The first NaN wins.
    Term stays = combiner_->kind == graph::Combiner::Kind::min ? a <= b : b <= a;
    if (is_float(a.type())) stays = stays | apply(Op::ne, a, a);
    return {select(stays, a, b).value, select(stays, term(earlier[1]), term(later[1])).value};
}

Values Accumulator::merge(const Values& a, const Values& b) const {
    Values both = a;
    both.insert(both.end(), b.begin(), b.end());
    return inline_call(*b_, combiner_->function, both);
}

}  // namespace fw::lower
