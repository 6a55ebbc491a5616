#include "export/fold.h"

#include "lower/accumulator.h"
#include "runtime/plan/tiling.h"

namespace fw::emit {
namespace {

using ir::Op;
using ir::Term;

/// An accumulator, the components that make up its item, and where its state is in the loop's.
struct Tally {
    lower::Accumulator accumulator;
    std::vector<lower::Component> terms;
    std::size_t first;
    std::size_t last;

    ir::Values state_in(const ir::Values& all) const {
        return {all.begin() + first, all.begin() + last};
    }
};

/// Appends their first states.
std::vector<Tally> tallies_of(ir::Builder& b, const graph::Fusion& fusion, ir::Values& state) {
    std::vector<Tally> tallies;
    for (const graph::Fusion::Reduction& reduction : fusion.phases[0].reductions) {
        const lower::Accumulator accumulator(b, *reduction.combiner, false);
        for (int c = 0; c < fusion.function.parameters[reduction.terms[0]].width; ++c) {
            const std::size_t first = state.size();
            std::ranges::copy(accumulator.first_state(), std::back_inserter(state));
            tallies.push_back({accumulator, {}, first, state.size()});
            for (const std::uint32_t i : reduction.terms) tallies.back().terms.emplace_back(i, c);
        }
    }
    return tallies;
}

}  // namespace

Fold::Fold(Term before, Term along, Term after)
    : outer(before),
      length(along),
      inner(after),
      lanes(select((inner == 1) & (length > runtime::fixed_steps),
                   length.number(runtime::fixed_lanes), length.number(1))),
      stretch(lanes * runtime::fixed_steps),
      parts(apply(Op::max, (length + stretch - 1) / stretch, length.number(1))) {}

lower::Components accumulate(KernelBuilder& kernel, const graph::Fusion& fusion, const Fold& fold,
                             const Lengths& domain, std::size_t axis,
                             FunctionRef<lower::Components(const Place&)> terms_at) {
    ir::Builder& b = kernel.b;
    const std::vector in_rows = kernel.unravel(kernel.row(), std::array{fold.outer, fold.parts});
    const std::vector in_row = kernel.unravel(kernel.column(), std::array{fold.lanes, fold.inner});
    const Term lane = in_row[0];
    const Term length = kernel.length(fold.length);
    const Term start = in_rows[1] * kernel.length(fold.stretch);
    const Term end = apply(Op::min, length - start, kernel.length(fold.stretch)) - lane;
    const auto place_at = [&](Term step) {
        Place place{
            domain, kernel.unravel(in_rows[0], std::span(domain).first(axis)),
            (in_rows[0] * length + start + step) * kernel.length(fold.inner) + kernel.column()};
        place.axes.push_back(start + step + lane);
        std::ranges::copy(kernel.unravel(in_row[1], std::span(domain).subspan(axis + 1)),
                          std::back_inserter(place.axes));
        return place;
    };

    ir::Values first{lane.number(0).value};
    const std::vector<Tally> tallies = tallies_of(b, fusion, first);
    std::vector<ir::Type> types;
    for (const ir::Value value : first) types.push_back(b.type_of(value));
    const ir::Values last = b.loop(first, types, [&](const ir::Values& state) {
        const Term step = lane.with(state[0]);
        b.exit_if((step >= end).value, state);
        const lower::Components terms = terms_at(place_at(step));
        ir::Values next{(step + kernel.length(fold.lanes)).value};
        for (const Tally& tally : tallies) {
            ir::Values item;
            for (const lower::Component& term : tally.terms) item.push_back(terms.at(term));
            std::ranges::copy(tally.accumulator.add(tally.state_in(state), item),
                              std::back_inserter(next));
        }
        return next;
    });

    lower::Components totals;
    for (const Tally& tally : tallies) {
        const ir::Values item = tally.accumulator.as_item(tally.state_in(last));
        for (std::size_t i = 0; i < item.size(); ++i) totals[tally.terms[i]] = item[i];
    }
    return totals;
}

}  // namespace fw::emit
