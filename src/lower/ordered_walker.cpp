#include "lower/ordered_walker.h"

#include <algorithm>

#include "ir/passes.h"
#include "ir/team_scan.h"

namespace fw::lower {

OrderedWalker::OrderedWalker(const ir::Function& function, const Sweep& sweep)
    : Walker(function, sweep) {
    for (const graph::Fusion::Reduction& reduction : phase_.reductions) {
        std::ranges::copy(reduction.terms, std::back_inserter(terms_));
        std::ranges::copy(reduction.totals, std::back_inserter(totals_));
        std::ranges::copy(reduction.carries, std::back_inserter(carries_));
        for (const bool is_blank : reduction.is_blank)
            is_blank_.push_back(is_blank && !sweep.combines);
        for (const Scalar part : reduction.combiner->identity)
            identity_.push_back(b_.constant(part));
    }
    lifting_ =
        slice(function, sweep.combines ? std::span<std::uint32_t>() : terms_, !sweep.combines);
    writing_ = slice(function, writes() ? phase_.outputs : sweep.results, false);
    writing_.walk(writing_.body, [&](ir::Value, const ir::Inst& inst) {
        if (writes() && inst.op == ir::Op::input && std::ranges::count(totals_, inst.ref) == 0 &&
            sweep.sources[inst.ref].kind == Sweep::Source::Kind::array)
            read_by_outputs_.emplace_back(inst.ref, inst.imm);
    });
    if (sweep.is_by_place) count_ = lane_ + 1;
}

ir::Function OrderedWalker::build() && {
    writes() ? write_outputs() : write_total();
    return ir::optimize(std::move(b_).finish());
}

ir::Term OrderedWalker::given(std::uint32_t parameter) {
    return term(b_.input(parameter, 0, function_.parameters[parameter].type));
}

void OrderedWalker::write_total() {
    Components known;
    const Components results = outputs(sweep_.results, fold(), {zero_}, known);
    if (!sweep_.is_team) return store(results, {zero_});
    when(lane_ == 0, [&] { store(results, {zero_}); });
}

void OrderedWalker::write_outputs() {
    const bool looks_back = sweep_.look_back_levels > 0;
    const Term first = -given(order_.stretch_in_launch);
    const State carry = sweep_.has_carries ? carry_into(looks_back ? first : zero_) : identity_;
    if (!selects()) return scan(carry);
    for (const std::uint32_t i : phase_.outputs) {
        b_.parameter(i).is_indexed = true;
        b_.parameter(i).whole_axes = 1;
    }
    base_ = term((sweep_.packs_from_zero ? carry_into(first) : identity_)[0]);
    if (!sweep_.has_carries || looks_back) return pack(term(carry[0]) - base_);
    // After a failed launch the totals may be anything, and the queue still runs this one.
    const auto within_room = [&](ir::Value total) {
        const Term room = given(order_.room).to(base_.type());
        return apply(ir::Op::min, apply(ir::Op::max, term(total) - base_, room.number(0)), room);
    };
    end_ = within_room(total_up_to(given(order_.stretch))[0]);
    pack(within_room(carry[0]));
}

OrderedWalker::State OrderedWalker::fold() {
    return walk(identity_, false);
}

void OrderedWalker::scan(const State& carry) {
    const State total = walk(carry, !sweep_.is_by_place);
    if (!sweep_.is_by_place) return;
    Components known;
    store(outputs(phase_.outputs, total, {lane_}, known), {zero_});
}

void OrderedWalker::pack(Term kept_before) {
    walk({kept_before.value}, true);
}

OrderedWalker::State OrderedWalker::carry_into(Term stretch) {
    const Term own = given(order_.stretch);
    const Term is_first = given(order_.stretch_in_row) + stretch == 0;
    const Term back = select(is_first, zero_, stretch - 1);
    return select(is_first, identity_, total_up_to(own + back.to(own.type())));
}

void OrderedWalker::leave_total(const State& total) {
    when(lane_ == 0, [&] {
        for (std::size_t i = 0; i < total.size(); ++i) store({totals_[i], 0}, {zero_}, total[i]);
    });
}

OrderedWalker::State OrderedWalker::total_up_to(Term stretch) {
    State state;
    for (const std::uint32_t i : carries_)
        state.push_back(b_.access(ir::Op::read, i, function_.parameters[i].type, {stretch.value}));
    return state;
}

OrderedWalker::State OrderedWalker::joined(const State& earlier, const State& later) {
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

void OrderedWalker::when(Term condition, FunctionRef<void()> body) {
    b_.branch(condition.value, b_.arm([&] {
        body();
        return ir::Values();
    }),
              {});
}

Components OrderedWalker::instantiate(const ir::Function& body, Distance at, Components& known) {
    const auto input = [&](Component component) {
        if (!known.contains(component)) known[component] = fetch(component, at);
        return known[component];
    };
    Instance instance(body, b_, input);
    instance.run();
    return std::move(instance.outputs);
}

Components OrderedWalker::outputs(std::span<const std::uint32_t> wanted, const State& state,
                                  Distance at, Components& known) {
    for (std::size_t i = 0; i < state.size(); ++i) known[{totals_[i], 0}] = state[i];
    Components all = instantiate(writing_, at, known);
    for (const std::uint32_t i : totals_) {
        if (std::ranges::count(wanted, i) > 0) all[{i, 0}] = known[{i, 0}];
    }
    return all;
}

OrderedWalker::State OrderedWalker::lifted(Distance at, Components& known) {
    const Components computed = instantiate(lifting_, at, known);
    State own;
    for (const std::uint32_t i : terms_)
        own.push_back(sweep_.combines ? fetch({i, 0}, at) : computed.at({i, 0}));
    return own;
}

ir::Values OrderedWalker::item_of(const State& terms, Distance at, Components& known) {
    ir::Values item;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        if (!is_blank_[i]) item.push_back(terms[i]);
    }
    for (const Component& input : read_by_outputs_)
        item.push_back(known.contains(input) ? known[input] : fetch(input, at));
    return item;
}

ir::Values OrderedWalker::item_model() {
    Components zeros;
    for (const Component& input : read_by_outputs_)
        zeros[input] = b_.number(ir::promoted(function_.parameters[input.first].type), 0);
    return item_of(identity_, {zero_}, zeros);
}

OrderedWalker::State OrderedWalker::unpack(const ir::Values& item, Components& known) const {
    State terms = identity_;
    auto next = item.begin();
    for (std::size_t i = 0; i < terms.size(); ++i) {
        if (!is_blank_[i]) terms[i] = *next++;
    }
    for (const Component& input : read_by_outputs_) known[input] = *next++;
    return terms;
}

OrderedWalker::State OrderedWalker::step(const State& before, Distance at, bool is_writing) {
    Components known;
    State after = joined(before, lifted(at, known));
    if (!is_writing) return after;
    const Components written = outputs(phase_.outputs, after, at, known);
    // A lone lane writes even what it drops, and the next element that it keeps overwrites
    // that. So its one branch is easy to predict.
    if (selects()) when(is_own(term(before[0])), [&] { write_packed(written, term(before[0])); });
    if (!selects()) store(written, at);
    return after;
}

ir::Term OrderedWalker::is_own(Term place) const {
    const DType word = size_of(place.type()) == 8 ? DType::uint64 : DType::uint32;
    return place.to(word) < end_.to(word);
}

void OrderedWalker::write_packed(const Components& values, Term place) {
    for (const auto& [component, value] : values)
        b_.access(ir::Op::write, component.first, b_.type_of(value), {place.value, value});
}

OrderedWalker::Progress OrderedWalker::repeat(State state, Term first, Term end, int steps,
                                              FunctionRef<State(const State&, Term)> advance,
                                              bool stops_if_full) {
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

OrderedWalker::State OrderedWalker::walk(const State& start, bool is_writing) {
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

ir::Function walk_in_order(const ir::Function& function, const Sweep& sweep) {
    if (!sweep.is_team) return OrderedWalker(function, sweep).build();
    return sweep.is_register ? walk_registers_in_order(function, sweep)
                             : walk_tiles_in_order(function, sweep);
}

}  // namespace fw::lower
