// Scans, selections, and reductions that do not commute. A launch either folds each stretch to its
// total, or goes through it from the total of all that come before, and writes.
#include <algorithm>
#include <functional>
#include <ranges>

#include "ir/passes.h"
#include "ir/team_scan.h"
#include "lower/look_back.h"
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
    using Join = std::function<State(const State&, const State&)>;

    bool writes() const { return !phase_.outputs.empty(); }
    bool selects() const { return order_.kept_before && !sweep_.combines; }
    bool has_tile() const { return sweep_.run > 0; }
    Term given(std::uint32_t parameter) {
        return term(b_.input(parameter, 0, function_.parameters[parameter].type));
    }

    void fold() {
        const State total = has_tile()       ? fold_tile()
                            : sweep_.is_team ? count_together()
                                             : walk(identity_, false);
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
            state = select(is_first, identity_, carry_of(stretch + back.to(stretch.type())));
        }
        if (selects()) {
            for (const std::uint32_t i : phase_.outputs) {
                b_.parameter(i).is_indexed = true;
                b_.parameter(i).whole_axes = 1;
            }
        }
        if (selects() && sweep_.has_carries) {
            const Term before = given(order_.kept_before.value()).to(b_.type_of(state[0]));
            end_ = term(carry_of(given(order_.stretch))[0]) - before;
            state[0] = (term(state[0]) - before).value;
        }
        if (has_tile()) return selects() ? select_tile(term(state[0])) : scan_tile(state);
        if (sweep_.is_team) return select_together(state);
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

    /// A team's places, which each lane reads `lanes` apart so that together they read in order. It
    /// scans a run of neighbours, so the states pass through the team's memory.
    struct Tile {
        std::vector<State> states;
        std::vector<Components> known;
    };

    /// Past the tile's end, it is the last place again.
    Distance in_tile(int i) const {
        return {apply(ir::Op::min, lane_ + i * sweep_.lanes, count_ - 1)};
    }
    Term is_in_tile(int i) const { return lane_ + i * sweep_.lanes < count_; }

    /// Known to be within it. A constant distance takes no register.
    Distance surely_in_tile(int i) const { return {lane_, 0, i * sweep_.lanes}; }

    Tile read_tile() {
        Tile tile{{}, std::vector<Components>(sweep_.run)};
        for (int i = 0; i < sweep_.run; ++i) {
            tile.states.push_back(
                select(is_in_tile(i), lifted(in_tile(i), tile.known[i]), identity_));
            // So that what only the outputs read is on its way too.
            if (writes()) outputs(phase_.outputs, identity_, in_tile(i), tile.known[i]);
        }
        return tile;
    }

    /// From places that are `lanes` apart to runs, or back.
    std::vector<State> transposed(std::vector<State> states, bool to_runs) {
        const auto slot = [&](int i, bool is_in_run) {
            return (is_in_run ? lane_ * sweep_.run + i : lane_ + i * sweep_.lanes).value;
        };
        for (std::size_t part = 0; part < states[0].size(); ++part) {
            const auto is_constant = [&](const State& state) {
                return state[part] == states[0][part] && b_.known(state[part]);
            };
            if (std::ranges::all_of(states, is_constant)) continue;
            const ir::Type type = b_.type_of(states[0][part]);
            const ir::Type word = shared_type(type);
            const auto recast = [&](ir::Value value, ir::Type to) {
                return is_float(type) ? b_.bitcast(value, to) : b_.convert(value, to);
            };
            const auto [shared, is_new] = shared_.try_emplace(word);
            if (is_new) {
                shared->second =
                    b_.add_local({.type = word,
                                  .length = static_cast<std::uint32_t>(sweep_.run * sweep_.lanes),
                                  .shared_width = 1});
            } else {
                b_.barrier(sweep_.lanes);
            }
            for (int i = 0; i < sweep_.run; ++i)
                b_.store(shared->second, slot(i, !to_runs), recast(states[i][part], word));
            b_.barrier(sweep_.lanes);
            for (int i = 0; i < sweep_.run; ++i)
                states[i][part] = recast(b_.load(shared->second, slot(i, to_runs)), type);
        }
        return states;
    }

    /// Leaves the `states` in runs.
    ir::TeamScan scan_runs(std::vector<State>& states, const State& identity, const Join& join) {
        states = transposed(std::move(states), true);
        State total = states[0];
        for (int i = 1; i < sweep_.run; ++i) total = join(total, states[i]);
        return scan_team(lane_, sweep_.lanes, total, identity, join);
    }

    /// Of states that are in runs, and back in their own places.
    std::vector<State> running_totals(std::vector<State> states, State before, const Join& join) {
        for (State& state : states) before = state = join(before, state);
        return transposed(std::move(states), false);
    }

    State fold_tile() {
        Tile tile = read_tile();
        if (!selects()) return scan_runs(tile.states, identity_, join_).total;
        // A count comes out the same in any order.
        Term kept = zero_;
        for (const State& state : tile.states) kept = kept + term(state[0]).to(ir::Type::int32);
        return team_total(kept);
    }

    ir::TeamScan count_team(Term own) {
        return scan_team(lane_, sweep_.lanes, {own.value}, {zero_.value}, add_);
    }
    State team_total(Term own) {
        return {b_.convert(count_team(own).total[0], b_.type_of(identity_[0]))};
    }

    /// A team takes neighbouring places at each step. `advance` gets 1 for one that is kept.
    using Advance = FunctionRef<Term(Term so_far, Term keeps, Distance at, Components& known)>;
    Term walk_together(Term start, Advance advance) {
        const auto take = [&](const State& so_far, Term first) {
            const Distance at{apply(ir::Op::min, first + lane_, count_ - 1)};
            Components known;
            const Term keeps = (term(lifted(at, known)[0]) != 0) & (first + lane_ < count_);
            return State{advance(term(so_far[0]), keeps.to(ir::Type::int32), at, known).value};
        };
        return term(repeat({start.value}, zero_, count_, sweep_.lanes, take).state[0]);
    }

    State count_together() {
        return team_total(walk_together(
            zero_, [](Term so_far, Term keeps, Distance, Components&) { return so_far + keeps; }));
    }

    void select_together(const State& start) {
        walk_together(term(start[0]), [&](Term so_far, Term keeps, Distance at, Components& known) {
            const auto [before, total] = count_team(keeps);
            const Term place = so_far + term(before[0]).to(so_far.type());
            const Term after = so_far + term(total[0]).to(so_far.type());
            const Components written = outputs(phase_.outputs, {(place + 1).value}, at, known);
            when((keeps != 0) & (after <= end_), [&] {
                const ir::FlagScope flags(b_, {.packs = true});
                pack(written, place);
            });
            return after;
        });
    }

    void select_tile(Term kept_before) {
        Tile tile = read_tile();
        std::vector<State> counts;
        for (const State& state : tile.states)
            counts.push_back({b_.convert(state[0], ir::Type::int32)});
        const auto [before, own] = scan_runs(counts, {zero_.value}, add_);
        if (sweep_.look_back_levels > 0) {
            kept_before = term(look_back(own, {zero_.value}, add_)[0]).to(kept_before.type());
            end_ = kept_before + term(own[0]).to(kept_before.type());
            when(lane_ == 0, [&] { store({totals_[0], 0}, {zero_}, end_.value); });
        }
        counts = running_totals(counts, before, add_);
        for (int i = 0; i < sweep_.run; ++i) {
            const Term after = kept_before + term(counts[i][0]).to(kept_before.type());
            when((term(tile.states[i][0]) != 0) & (after <= end_), [&] {
                pack(outputs(phase_.outputs, {after.value}, in_tile(i), tile.known[i]), after - 1);
            });
        }
    }

    /// The states may be in other types than the terms.
    State look_back(const State& own, const State& identity, const Join& join) {
        const int stretch = sweep_.run * sweep_.lanes;
        const auto fold_alone = [&](Term back, int count) {
            return repeat(identity, -back * stretch, (count - back) * stretch, 1,
                          [&](const State& so_far, Term place) {
                              Components known;
                              State next = lifted({place}, known);
                              for (std::size_t i = 0; i < next.size(); ++i)
                                  next[i] = b_.convert(next[i], b_.type_of(identity[i]));
                              return join(so_far, next);
                          })
                .state;
        };
        return LookBack{order_.board,
                        sweep_.look_back_levels,
                        sweep_.lanes,
                        lane_,
                        given(order_.stretch).to(ir::Type::int32),
                        given(order_.stretch_in_row),
                        identity,
                        join,
                        fold_alone}
            .total_before(own);
    }

    void scan_tile(State carry) {
        Tile tile = read_tile();
        const ir::TeamScan runs = scan_runs(tile.states, identity_, join_);
        if (sweep_.look_back_levels > 0) carry = look_back(runs.total, identity_, join_);
        const std::vector totals = running_totals(tile.states, joined(carry, runs.before), join_);
        for (int i = 0; i < sweep_.run; ++i) {
            when(is_in_tile(i), [&] {
                store(outputs(phase_.outputs, totals[i], in_tile(i), tile.known[i]),
                      surely_in_tile(i));
            });
        }
    }

    void when(Term condition, FunctionRef<void()> body) {
        b_.branch(condition.value, b_.arm([&] {
            body();
            return ir::Values();
        }),
                  {});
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

    State lifted(Distance at, Components& known) {
        const Components computed = instantiate(lifting_, at, known);
        State own;
        for (const std::uint32_t i : terms_)
            own.push_back(sweep_.combines ? fetch({i, 0}, at) : computed.at({i, 0}));
        return own;
    }

    State step(const State& before, Distance at, bool is_writing) {
        Components known;
        State after = joined(before, lifted(at, known));
        if (!is_writing) return after;
        const Components written = outputs(phase_.outputs, after, at, known);
        // A lone lane writes even what it drops, and the next element that it keeps overwrites
        // that. So its one branch is easy to predict.
        if (selects()) when(term(before[0]) < end_, [&] { pack(written, term(before[0])); });
        if (!selects()) store(written, at);
        return after;
    }

    void pack(const Components& values, Term place) {
        for (const auto& [component, value] : values)
            b_.access(ir::Op::write, component.first, b_.type_of(value), {place.value, value});
    }

    struct Progress {
        State state;
        Term place;
    };

    /// A loop, which goes on by `steps` while it is short of `end`.
    Progress repeat(State state, Term first, Term end, int steps,
                    FunctionRef<State(const State&, Term)> advance, bool stops_if_full = false) {
        state.push_back(first.value);
        std::vector<ir::Type> types;
        for (const ir::Value value : state) types.push_back(b_.type_of(value));
        state = b_.loop(state, types, [&](const ir::Values& carried) {
            const Term place = term(carried.back());
            b_.exit_if((place >= end).value, carried);
            if (stops_if_full) b_.exit_if((term(carried[0]) >= end_).value, carried);
            State next = advance({carried.begin(), carried.end() - 1}, place);
            next.push_back((place + steps).value);
            return next;
        });
        return {{state.begin(), state.end() - 1}, term(state.back())};
    }

    State walk(const State& start, bool is_writing) {
        const auto take = [&](State state, Term first, int steps) {
            for (int i = 0; i < steps; ++i) state = step(state, {first, 0, i, false}, is_writing);
            return state;
        };
        if (sweep_.is_unrolled_whole) return take(start, zero_, sweep_.unrolled);
        Progress now{start, zero_};
        for (const int steps : {sweep_.unrolled > 1 ? sweep_.unrolled : 0, 1}) {
            if (steps == 0) continue;
            now = repeat(
                now.state, now.place, count_ - (steps - 1), steps,
                [&](const State& state, Term first) { return take(state, first, steps); },
                is_writing && selects());
        }
        return now.state;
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
    const Join join_ = [this](const State& a, const State& b) { return joined(a, b); };
    const Join add_ = [this](const State& a, const State& b) {
        return State{(term(a[0]) + term(b[0])).value};
    };
    /// The team's arrays, by their types.
    std::map<ir::Type, std::uint32_t> shared_;
};

}  // namespace

ir::Function walk_in_order(const ir::Function& function, const Sweep& sweep) {
    return OrderedWalker(function, sweep).build();
}

}  // namespace fw::lower
