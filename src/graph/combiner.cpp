#include "graph/combiner.h"

#include "ir/evaluate.h"
#include "ir/term.h"

namespace fw::graph {
namespace {

using Item = std::vector<ir::Term>;

ir::Op op_of(Combiner::Kind kind) {
    using enum Combiner::Kind;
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
    ir::Builder b;
    std::array<Item, 2> items;
    for (Item& item : items) {
        for (const Scalar part : identity)
            item.push_back(
                {&b, b.input(b.add_parameter({"item", ir::Role::in, part.type}), 0, part.type)});
    }
    for (const ir::Term part : combined(kind, items[0], items[1]))
        b.output(b.add_parameter({"item", ir::Role::out, part.type()}), 0, part.value);
    function = std::move(b).finish();
}

Scalar identity_of(Combiner::Kind kind, DType type) {
    return ir::identity_of(op_of(kind), type);
}

}  // namespace fw::graph
