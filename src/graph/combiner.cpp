#include "graph/combiner.h"

#include "graph/running_state.h"
#include "ir/evaluate.h"

namespace fw::graph {
namespace {

ir::Op op_of(Combiner::Kind kind) {
    using enum Combiner::Kind;
    if (kind == prod) return ir::Op::mul;
    return kind == sum ? ir::Op::add : (kind == min ? ir::Op::min : ir::Op::max);
}

Item combined(Combiner::Kind kind, const Item& a, const Item& b) {
    using enum Combiner::Kind;
    using ir::Op;
    using ir::Term;
    if (a.size() == 1) return {apply(op_of(kind), a[0], b[0])};
    const auto beats = [&](Term p, Term q) {
        return (kind == min ? p < q : p > q) | (apply(Op::ne, p, p) & apply(Op::eq, q, q));
    };
    const Term takes_b = beats(b[0], a[0]) | (~beats(a[0], b[0]) & (b[1] < a[1]));
    return {select(takes_b, b[0], a[0]), select(takes_b, b[1], a[1])};
}

}  // namespace

Combiner::Combiner(Kind how, DType type, std::optional<DType> place_type)
    : kind(how), identity{identity_of(how, type)} {
    if (place_type) identity.push_back(identity_of(Kind::min, *place_type));
    std::vector<DType> types;
    for (std::size_t i = 0; i < 2 * identity.size(); ++i)
        types.push_back(identity[i % identity.size()].type);
    function = function_of(types, [&](const Item& both) {
        const auto middle = both.begin() + std::ssize(identity);
        return combined(kind, {both.begin(), middle}, {middle, both.end()});
    });
}

Scalar identity_of(Combiner::Kind kind, DType type) {
    if (kind == Combiner::Kind::prod) return Scalar::of(1).to(type).value();
    return ir::identity_of(op_of(kind), type);
}

}  // namespace fw::graph
