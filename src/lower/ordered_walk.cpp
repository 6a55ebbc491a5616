// Scans, selections, and reductions that do not commute. A launch either folds each stretch to its
// total, or goes through it from the total of all that come before, and writes.
#include <algorithm>
#include <ranges>

#include "ir/passes.h"
#include "lower/walker.h"

namespace fw::lower {
namespace {

class OrderedWalker : Walker {
public:
    OrderedWalker(const ir::Function& function, const Sweep& sweep) : Walker(function, sweep) {
        for (const graph::Fusion::Reduction& reduction : phase_.reductions) {
            std::ranges::copy(reduction.terms, std::back_inserter(terms_));
            std::ranges::copy(reduction.totals, std::back_inserter(totals_));
            std::ranges::copy(reduction.carries, std::back_inserter(carries_));
            for (const Scalar part : reduction.combiner->identity)
                identity_.push_back(b_.constant(part));
        }
        lifting_ =
            slice(function, sweep.combines ? std::span<std::uint32_t>() : terms_, !sweep.combines);
        writing_ = slice(function, writes() ? phase_.outputs : sweep.results, false);
        if (sweep.is_team)
            count_ = apply(ir::Op::min, count_ - lane_ * sweep.run, zero_.number(sweep.run));
        if (sweep.is_by_place) count_ = lane_ + 1;
    }

    ir::Function build() && {
        writes() ? scan() : fold();
        return ir::optimize(std::move(b_).finish());
    }

private:
    using Term = ir::Term;
    /// The parts of all the reductions' states.
    using State = ir::Values;

    bool writes() const { return !phase_.outputs.empty(); }
    bool selects() const { return order_.kept_before && !sweep_.combines; }
    Term given(std::uint32_t parameter) {
        return term(b_.input(parameter, 0, function_.parameters[parameter].type));
    }

    void fold() {
        State total = walk(identity_, false);
        if (sweep_.is_team) total = scan_team(total).total;
        Components known;
        const Components results = outputs(sweep_.results, total, {zero_}, known);
        if (!sweep_.is_team) return store(results, {zero_});
        const auto write_results = [&] {
            store(results, {zero_});
            return ir::Values();
        };
        b_.branch((lane_ == 0).value, b_.arm(write_results), {});
    }

    void scan() {
        State state = identity_;
        if (sweep_.has_carries) {
            const Term stretch = given(order_.stretch);
            const Term is_first = given(order_.stretch_in_row) == 0;
            const Term back = select(is_first, zero_, zero_.number(-1));
            state = chosen(is_first, identity_, carry_of(stretch + back.to(stretch.type())));
        }
        if (selects()) {
            for (const std::uint32_t i : phase_.outputs) {
                b_.parameter(i).is_indexed = true;
                b_.parameter(i).whole_axes = 1;
            }
            const Term before = given(order_.kept_before.value()).to(b_.type_of(state[0]));
            end_ = term(carry_of(given(order_.stretch))[0]) - before;
            state[0] = (term(state[0]) - before).value;
        }
        if (sweep_.is_team) state = joined(state, scan_team(walk(identity_, false)).before);
        state = walk(state, !sweep_.is_by_place);
        if (!sweep_.is_by_place) return;
        Components known;
        store(outputs(phase_.outputs, state, {lane_}, known), {zero_});
    }

    State carry_of(Term stretch) {
        State state;
        for (const std::uint32_t i : carries_)
            state.push_back(
                b_.access(ir::Op::read, i, function_.parameters[i].type, {stretch.value}));
        return state;
    }

    State chosen(Term condition, const State& if_true, const State& if_false) {
        State state;
        for (std::size_t i = 0; i < if_true.size(); ++i)
            state.push_back(b_.select(condition.value, if_true[i], if_false[i]));
        return state;
    }

    State joined(const State& earlier, const State& later) {
        State state;
        for (const graph::Fusion::Reduction& reduction : phase_.reductions) {
            ir::Values both;
            for (const State* side : {&earlier, &later})
                std::ranges::copy(std::span(*side).subspan(state.size(), reduction.terms.size()),
                                  std::back_inserter(both));
            std::ranges::copy(inline_call(b_, reduction.combiner->function, both),
                              std::back_inserter(state));
        }
        return state;
    }

    struct Shares {
        State before;
        State total;
    };

    /// After each step, a lane knows the total of twice as many neighbours, and of those among them
    /// that come before it.
    Shares scan_team(const State& own) {
        Shares shares{identity_, own};
        for (int distance = 1; distance < sweep_.lanes; distance *= 2) {
            State theirs;
            for (const ir::Value part : shares.total) theirs.push_back(b_.exchange(part, distance));
            const Term is_later = (lane_ & distance) != 0;
            if (writes())
                shares.before = chosen(is_later, joined(theirs, shares.before), shares.before);
            shares.total = joined(chosen(is_later, theirs, shares.total),
                                  chosen(is_later, shares.total, theirs));
        }
        return shares;
    }

    /// `known` has what has been read at that place.
    Components instantiate(const ir::Function& body, Distance at, Components& known) {
        const auto input = [&](Component component) {
            if (!known.contains(component)) known[component] = fetch(component, at);
            return known[component];
        };
        Instance instance(body, b_, input);
        instance.run();
        return std::move(instance.outputs);
    }

    Components outputs(std::span<const std::uint32_t> wanted, const State& state, Distance at,
                       Components& known) {
        for (std::size_t i = 0; i < state.size(); ++i) known[{totals_[i], 0}] = state[i];
        Components all = instantiate(writing_, at, known);
        for (const std::uint32_t i : totals_) {
            if (std::ranges::count(wanted, i) > 0) all[{i, 0}] = known[{i, 0}];
        }
        return all;
    }

    State step(const State& before, Distance at, bool is_writing) {
        Components known;
        const Components lifted = instantiate(lifting_, at, known);
        State own;
        for (const std::uint32_t i : terms_)
            own.push_back(sweep_.combines ? fetch({i, 0}, at) : lifted.at({i, 0}));
        State after = joined(before, own);
        if (!is_writing) return after;
        const Components written = outputs(phase_.outputs, after, at, known);
        selects() ? pack(written, term(before[0]), term(own[0]) != 0) : store(written, at);
        return after;
    }

    /// A lone lane writes even what it drops, and the next element that it keeps overwrites that.
    /// So its one branch is easy to predict.
    void pack(const Components& values, Term place, Term is_kept) {
        const Term has_room = place < end_;
        const auto write = [&] {
            for (const auto& [component, value] : values)
                b_.access(ir::Op::write, component.first, b_.type_of(value), {place.value, value});
            return ir::Values();
        };
        b_.branch((sweep_.is_team ? has_room & is_kept : has_room).value, b_.arm(write), {});
    }

    State walk(State state, bool is_writing) {
        const auto take = [&](Term first, int steps) {
            for (int i = 0; i < steps; ++i) state = step(state, {first, 0, i, false}, is_writing);
        };
        if (sweep_.is_unrolled_whole) {
            take(zero_, sweep_.unrolled);
            return state;
        }
        Term next = zero_;
        for (const int steps : {sweep_.unrolled > 1 ? sweep_.unrolled : 0, 1}) {
            if (steps == 0) continue;
            ir::Values all = state;
            all.push_back(next.value);
            std::vector<ir::Type> types;
            for (const ir::Value value : all) types.push_back(b_.type_of(value));
            state = b_.loop(all, types, [&](const ir::Values& carried) {
                const Term first = term(carried.back());
                b_.exit_if((first >= count_ - (steps - 1)).value, carried);
                if (is_writing && selects()) b_.exit_if((term(carried[0]) >= end_).value, carried);
                state.assign(carried.begin(), carried.end() - 1);
                take(first, steps);
                state.push_back((first + steps).value);
                return state;
            });
            next = term(state.back());
            state.pop_back();
        }
        return state;
    }

    const Sweep::Phase& phase_ = sweep_.phases[0];
    const graph::Fusion::Order order_ = sweep_.order.value();
    std::vector<std::uint32_t> terms_;
    std::vector<std::uint32_t> totals_;
    std::vector<std::uint32_t> carries_;
    State identity_;
    /// What computes the terms, and what computes the rest from the totals.
    ir::Function lifting_;
    ir::Function writing_;
    /// Of a selection: how many are kept by the end of this stretch.
    Term end_ = zero_;
};

}  // namespace

ir::Function walk_in_order(const ir::Function& function, const Sweep& sweep) {
    return OrderedWalker(function, sweep).build();
}

}  // namespace fw::lower
