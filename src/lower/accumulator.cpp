#include "lower/accumulator.h"
#include <cmath>

namespace fw::lower {

using ir::Op;
using ir::Term;
using ir::Values;
using Kind = ir::Reduction::Kind;

Values Accumulator::first_state() const {
    Values state{b_->constant(identity_of(kind_, type_))};
    if (is_compensated()) state.push_back(state[0]);
    if (place_type_) state.push_back(b_->constant(identity_of(Kind::place, *place_type_)));
    return state;
}

Values Accumulator::add(const Values& state, const Values& item) const {
    if (!is_compensated()) return merge(state, item);
    // Knuth's two-sum, whose error is exact.
    const Term a = term(state[0]);
    const Term b = term(item[0]);
    const Term sum = a + b;
    const Term part_of_b = sum - a;
    const Term error = (a - (sum - part_of_b)) + (b - part_of_b);
    return {sum.value, (term(state[1]) + error).value};
}

Values Accumulator::as_item(const Values& state) const {
    if (!is_compensated()) return state;
    // An infinite sum has no error to add.
    const Term error = term(state[1]);
    return {select(apply(Op::abs, error) < INFINITY, term(state[0]) + error, term(state[0])).value};
}

Values Accumulator::merge(const Values& a, const Values& b) const {
    const Term x = term(a[0]);
    const Term y = term(b[0]);
    if (!place_type_)
        return {apply(kind_ == Kind::sum ? Op::add : (kind_ == Kind::min ? Op::min : Op::max), x, y)
                    .value};

    const auto beats = [&](Term p, Term q) {
        return (kind_ == Kind::min ? p < q : p > q) | (apply(Op::ne, p, p) & apply(Op::eq, q, q));
    };
    const Term takes_b = beats(y, x) | (~beats(x, y) & (term(b[1]) < term(a[1])));
    return {select(takes_b, y, x).value, select(takes_b, term(b[1]), term(a[1])).value};
}

}  // namespace fw::lower
