#include "lower/sweep.h"
#include <algorithm>
#include <map>
#include <ranges>
#include "ir/analysis.h"
#include "ir/passes.h"
#include "ir/rewriter.h"
#include "lower/accumulator.h"
#include "support/fp_mode.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Role;
using ir::Term;
using ir::Type;
using ir::Value;
using ir::Values;
using Kind = Sweep::Source::Kind;

/// A parameter and one of its components.
using Component = std::pair<std::uint32_t, std::uint64_t>;
using Components = std::map<Component, Value>;

/// One copy of a function's body, whose inputs and outputs are the caller's business.
class Instance final : public ir::Rewriter {
public:
    Instance(const ir::Function& source, ir::Builder& out, FunctionRef<Value(Component)> input)
        : Rewriter(source, out), input_(input) {}

    using Rewriter::mapped;

    Components outputs;
    /// A value to take from a parameter, rather than compute.
    std::optional<std::pair<Value, Component>> supplied;

private:
    void visit(Value value) override {
        const ir::Inst& inst = source_[value];
        if (supplied && supplied->first == value) return bind(value, input_(supplied->second));
        if (inst.op == Op::input) return bind(value, input_({inst.ref, inst.imm}));
        if (inst.op != Op::output) return Rewriter::visit(value);
        outputs[{inst.ref, inst.imm}] = mapped(inst.args[0]);
    }

    FunctionRef<Value(Component)> input_;
};

/// A value that waits in an output, from the last walk but one until the last.
struct Kept {
    std::uint32_t output;
    Value value;
};

/// The costliest that both compute.
std::optional<Kept> find_kept(const ir::Function& function, const Sweep& sweep) {
    // Of a math function, which costs more than reading back what was just written.
    constexpr double least_cost = 16;
    if (!sweep.keeps_values) return std::nullopt;
    const ir::ValueMap<int> earlier =
        count_uses(slice(function, sweep.phases.end()[-2].computed(), false));
    const ir::ValueMap<int> later =
        count_uses(slice(function, sweep.phases.back().computed(), false));
    ir::ValueMap<double> costs(function);
    std::optional<Kept> best;
    for (const Value value : function.body.insts) {
        const ir::Inst& inst = function[value];
        for (const Value arg : inst.args) costs[value] = std::max(costs[value], costs[arg]);
        costs[value] += info(inst.op).cost;
        if (earlier[value] == 0 || later[value] == 0 || !is_pure(inst.op) ||
            costs[value] < (best ? costs[best->value] : least_cost))
            continue;
        for (const std::uint32_t output : sweep.phases.back().outputs) {
            const ir::Parameter& place = function.parameters[output];
            if (place.role == Role::out && place.type == inst.type) best = {output, value};
        }
    }
    return best;
}

class SweepBuilder {
public:
    SweepBuilder(const ir::Function& function, const Sweep& sweep)
        : function_(function), sweep_(sweep), b_(function.parameters) {
        assign_roles();
        const auto add = [&](const char* name, Role role, Type type) {
            return term(b_.input(b_.add_parameter({name, role, type}), 0, type));
        };
        const Term lane = add("lane", Role::offset, Type::int32);
        const Term remaining = add("remaining", Role::offset, sweep.length_type);
        const Term stretch = add("stretch", Role::stride, sweep.length_type);
        if (sweep.lanes > 1) lane_ = lane;
        count_ = apply(Op::min, remaining, stretch).to(Type::int32);
        for (const auto [places, overlaps] : sweep.block) {
            const Term left = add("left", Role::offset, Type::int32);
            shifts_.push_back(overlaps ? apply(Op::min, left - places, zero_) : zero_);
            totals_.resize(totals_.size() * places);
        }
    }

    ir::Function build() && {
        for (const Sweep::Phase& phase : sweep_.phases) walk(phase);
        // What happens to each element has happened in any walks.
        const ir::Function ending = slice(function_, sweep_.results, sweep_.phases.empty());
        std::vector<Components> results;
        for (int copy = 0; copy < copies(); ++copy) {
            results.push_back(instantiate(ending, {zero_, copy}));
            for (const auto& [component, value] : totals_[copy]) {
                if (std::ranges::count(sweep_.results, component.first) > 0)
                    results[copy][component] = value;
            }
            if (!sweep_.is_team) store(results[copy], {zero_, copy});
        }
        const auto write_results = [&] {
            for (int copy = 0; copy < copies(); ++copy) store(results[copy], {zero_, copy});
            return Values();
        };
        if (sweep_.is_team) b_.branch((lane_ == 0).value, b_.arm(write_results), {});
        return ir::optimize(std::move(b_).finish());
    }

private:
    /// A distance along the walk. The small constant is kept apart, to show that reads are
    /// adjacent.
    struct Distance {
        Term shared;
        /// Which place of the block it is from, in C order.
        int copy = 0;
        int neighbour = 0;
        /// Whether `shared` is a multiple of the sweep's `neighbours`.
        bool is_aligned = false;
    };

    /// An accumulator, and the components that make up its item.
    struct Tally {
        Accumulator accumulator;
        std::vector<Component> terms;
        std::vector<Component> totals;
        Values state;
    };

    /// Those of each place of the block.
    using Tallies = std::vector<std::vector<Tally>>;

    Term term(Value value) { return {&b_, value}; }
    int copies() const { return static_cast<int>(totals_.size()); }

    void assign_roles() {
        std::vector<std::uint32_t> written = sweep_.results;
        for (const Sweep::Phase& phase : sweep_.phases)
            written.insert(written.end(), phase.outputs.begin(), phase.outputs.end());
        for (std::uint32_t i = 0; i < sweep_.sources.size(); ++i) {
            ir::Parameter& parameter = b_.parameter(i);
            const bool is_written = std::ranges::count(written, i) > 0;
            if (is_written && parameter.role == Role::in) parameter.role = Role::out;
            if (parameter.is_output() && !is_written && !parameter.is_indexed)
                parameter.role = Role::in;
            if (sweep_.sources[i].kind == Kind::array) parameter.is_indexed = true;
            if (sweep_.sources[i].kind != Kind::counter) continue;
            parameter.role = Role::offset;
            parameter.type = sweep_.sources[i].position_type;
        }
    }

    /// An array's offset or a counter's value, `step` places along from this element's first.
    Term position(Component component, Distance step) {
        const std::uint32_t i = component.first;
        const Type type = sweep_.sources[i].position_type;
        const auto supplied = [&](Role role, int axis) {
            return term(b_.supplied({.name = function_.parameters[i].name,
                                     .role = role,
                                     .type = type,
                                     .axis = axis,
                                     .of = i}));
        };
        const bool is_array = sweep_.sources[i].kind == Kind::array;
        Term start = is_array ? supplied(Role::offset, 0) : term(b_.input(i, 0, type));
        // The masks change nothing, but show the compiler the alignment.
        if (sweep_.sources[i].is_aligned && step.is_aligned)
            return ((start + step.shared.to(type)) & -sweep_.neighbours) | step.neighbour;
        if (is_array && std::ranges::count(sweep_.results, i) == 0)
            start = start & -sweep_.neighbours;
        const Term stride = supplied(Role::stride, walk_axis);
        Term place = start + step.shared.to(type) * stride + step.neighbour * stride;
        for (int axis = static_cast<int>(shifts_.size()), rest = step.copy; axis-- > 0;) {
            const Term across = supplied(Role::stride, first_block_axis + axis);
            place =
                place + shifts_[axis].to(type) * across + rest % sweep_.block[axis].places * across;
            rest /= sweep_.block[axis].places;
        }
        if (component.second == 0) return place;
        return place +
               static_cast<double>(component.second) * supplied(Role::stride, component_axis);
    }

    Value fetch(Component component, Distance step) {
        const Components& totals = totals_[step.copy];
        if (const auto total = totals.find(component); total != totals.end()) return total->second;
        const std::uint32_t i = component.first;
        const Type type = ir::promoted(function_.parameters[i].type);
        switch (sweep_.sources[i].kind) {
            case Kind::array:
                return b_.access(Op::read, i, type, {position(component, step).value});
            case Kind::counter: return position(component, step).to(type).value;
            default: return b_.input(i, component.second, type);
        }
    }

    void store(Component component, Distance step, Value value) {
        const std::uint32_t i = component.first;
        if (sweep_.sources[i].kind == Kind::fixed) return b_.output(i, component.second, value);
        b_.access(Op::write, i, b_.type_of(value), {position(component, step).value, value});
    }

    void store(const Components& components, Distance step) {
        for (const auto& [component, value] : components) store(component, step, value);
    }

    Components instantiate(const ir::Function& body, Distance step,
                           const Sweep::Phase* phase = nullptr) {
        const auto input = [&](Component component) { return fetch(component, step); };
        Instance instance(body, b_, input);
        if (kept_ && phase == &sweep_.phases.back())
            instance.supplied = {kept_->value, {kept_->output, 0}};
        instance.run();
        if (kept_ && phase == &sweep_.phases.end()[-2])
            store({kept_->output, 0}, step, instance.mapped(kept_->value));
        return std::move(instance.outputs);
    }

    std::vector<Tally> tallies_of(const Sweep::Phase& phase) {
        std::vector<Tally> tallies;
        for (const auto& [combiner, terms, totals] : phase.reductions) {
            const Accumulator accumulator(b_, *combiner, !sweep_.combines);
            for (int number = 0; number < function_.parameters[terms[0]].width; ++number) {
                Tally& tally =
                    tallies.emplace_back(Tally{accumulator, {}, {}, accumulator.first_state()});
                for (const std::uint32_t i : terms) tally.terms.emplace_back(i, number);
                for (const std::uint32_t i : totals) tally.totals.emplace_back(i, number);
            }
        }
        return tallies;
    }

    /// The item of each tally for `steps` places together, merged as a tree.
    std::vector<Values> items_at(const Sweep::Phase& phase, const ir::Function& body,
                                 const std::vector<Tally>& tallies, Distance step, int steps) {
        std::vector<Values> items;
        if (steps > 1) {
            const int half = steps / 2;
            items = items_at(phase, body, tallies, step, half);
            Distance second = step;
            if (half < sweep_.neighbours) {
                second.neighbour += half;
            } else {
                second.shared = step.shared + half * sweep_.lanes;
            }
            const auto rest = items_at(phase, body, tallies, second, steps - half);
            for (std::size_t i = 0; i < items.size(); ++i)
                items[i] = tallies[i].accumulator.join(items[i], rest[i]);
            return items;
        }
        const Components computed = instantiate(body, step, &phase);
        for (const auto& [component, value] : computed) {
            if (std::ranges::count(phase.outputs, component.first) > 0)
                store(component, step, value);
        }
        for (const Tally& tally : tallies) {
            items.emplace_back();
            for (const Component& component : tally.terms)
                items.back().push_back(sweep_.combines ? fetch(component, step)
                                                       : computed.at(component));
            if (tally.accumulator.has_steps())
                items.back()[1] = (step.shared + step.neighbour).value;
        }
        return items;
    }

    /// Advances the tallies from `first`, `steps` at a time while that is short of `end`, and
    /// returns where it stopped.
    Term loop(const Sweep::Phase& phase, const ir::Function& body, Tallies& tallies, Term first,
              Term end, int steps) {
        const auto pack = [&](Term step) {
            Values all{step.value};
            for (const Tally& tally : std::views::join(tallies))
                all.insert(all.end(), tally.state.begin(), tally.state.end());
            return all;
        };
        const auto unpack = [&](const Values& all) {
            auto next = all.begin();
            for (Tally& tally : std::views::join(tallies)) {
                for (Value& value : tally.state) value = *++next;
            }
            return term(all[0]);
        };
        const Term own =
            sweep_.neighbours == 1 ? zero_ : lane_ * std::min(steps, sweep_.neighbours);
        std::vector<Type> types;
        for (const Value value : pack(first)) types.push_back(b_.type_of(value));
        return unpack(b_.loop(pack(first), types, [&](const Values& carried) {
            const Term step = unpack(carried);
            b_.exit_if((step >= end).value, carried);
            for (int copy = 0; copy < copies(); ++copy) {
                const std::vector<Values> items =
                    items_at(phase, body, tallies[copy],
                             {step + own, copy, 0, steps >= sweep_.neighbours}, steps);
                for (std::size_t i = 0; Tally & tally : tallies[copy])
                    tally.state = tally.accumulator.add(tally.state, items[i++]);
            }
            return pack(step + steps * sweep_.lanes);
        }));
    }

    /// Of all the lanes, from what this one has found.
    Values total_of(const Tally& tally, Values item, int copy) {
        const Accumulator& accumulator = tally.accumulator;
        if (accumulator.has_steps()) {
            const Component place = tally.terms[1];
            item[1] =
                instantiate(slice(function_, std::array{place.first}, false), {term(item[1]), copy})
                    .at(place);
        }
        // Far ones first: a CPU's team is several registers, which that folds into one.
        for (int distance = sweep_.lanes / 2; sweep_.is_team && distance > 0; distance /= 2) {
            Values theirs;
            for (const Value value : item) theirs.push_back(b_.exchange(value, distance));
            item = accumulator.merge(item, theirs);
        }
        return item;
    }

    void walk(const Sweep::Phase& phase) {
        const std::vector wanted = sweep_.combines ? phase.outputs : phase.computed();
        const ir::Function body =
            slice(function_, wanted, !sweep_.combines && &phase == sweep_.phases.data());
        Tallies tallies(copies(), tallies_of(phase));
        if (!sweep_.is_unrolled_whole) {
            Term step = zero_;
            if (const int whole = sweep_.unrolled * sweep_.lanes; whole > 0)
                step = loop(phase, body, tallies, step, count_ - (whole - 1), sweep_.unrolled);
            loop(phase, body, tallies, step, count_ - lane_, 1);
        }
        for (int copy = 0; copy < copies(); ++copy) {
            std::vector<Values> items;
            if (sweep_.is_unrolled_whole)
                items = items_at(phase, body, tallies[copy], {zero_, copy}, sweep_.unrolled);
            for (std::size_t i = 0; const Tally& tally : tallies[copy]) {
                const Accumulator& accumulator = tally.accumulator;
                const Values total = total_of(tally,
                                              items.empty() ? accumulator.as_item(tally.state)
                                                            : accumulator.alone(items[i++]),
                                              copy);
                for (std::size_t part = 0; part < total.size(); ++part)
                    totals_[copy][tally.totals[part]] = total[part];
            }
        }
    }

    const ir::Function& function_;
    const Sweep& sweep_;
    const std::optional<Kept> kept_ = find_kept(function_, sweep_);
    ir::Builder b_;
    const Term zero_ = term(b_.number(Type::int32, 0));
    Term lane_ = zero_;
    /// The length of this stretch.
    Term count_ = zero_;
    /// For each axis of the block: how far before its own place this element starts.
    std::vector<Term> shifts_;
    /// For each place of the block.
    std::vector<Components> totals_{1};
};

}  // namespace

ir::Function apply_sweep(const ir::Function& function, const Sweep& sweep) {
    const IeeeMode mode;
    return SweepBuilder(function, sweep).build();
}

}  // namespace fw::lower
