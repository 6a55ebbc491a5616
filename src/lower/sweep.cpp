#include "lower/sweep.h"
#include <algorithm>
#include <map>
#include <ranges>
#include "ir/analysis.h"
#include "ir/passes.h"
#include "lower/accumulator.h"
#include "lower/walker.h"
#include "support/fp_mode.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Role;
using ir::Term;
using ir::Type;
using ir::Value;
using ir::Values;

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

class SweepBuilder : Walker {
public:
    SweepBuilder(const ir::Function& function, const Sweep& sweep) : Walker(function, sweep) {}

    ir::Function build() && {
        for (const Sweep::Phase& phase : sweep_.phases) walk(phase);
        // What happens to each element has happened in any walks.
        const ir::Function ending = slice(function_, sweep_.results, sweep_.phases.empty());
        std::vector<Components> results;
        for (int copy = 0; copy < copies_; ++copy) {
            results.push_back(instantiate(ending, {zero_, copy}));
            for (const auto& [component, value] : totals_[copy]) {
                if (std::ranges::count(sweep_.results, component.first) > 0)
                    results[copy][component] = value;
            }
            if (!sweep_.is_team) store(results[copy], {zero_, copy});
        }
        const auto write_results = [&] {
            for (int copy = 0; copy < copies_; ++copy) store(results[copy], {zero_, copy});
            return Values();
        };
        if (sweep_.is_team) b_.branch((lane_ == 0).value, b_.arm(write_results), {});
        return ir::optimize(std::move(b_).finish());
    }

private:
    /// An accumulator, and the components that make up its item.
    struct Tally {
        Accumulator accumulator;
        std::vector<Component> terms;
        std::vector<Component> totals;
        Values state;
    };

    /// Those of each place of the block.
    using Tallies = std::vector<std::vector<Tally>>;

    Value total_or_input(Component component, Distance step) {
        const Components& totals = totals_[step.copy];
        const auto total = totals.find(component);
        return total != totals.end() ? total->second : fetch(component, step);
    }

    Components instantiate(const ir::Function& body, Distance step,
                           const Sweep::Phase* phase = nullptr) {
        const auto input = [&](Component component) { return total_or_input(component, step); };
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
        for (const auto& [combiner, terms, totals, carries, is_blank] : phase.reductions) {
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
            for (int copy = 0; copy < copies_; ++copy) {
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
        Tallies tallies(copies_, tallies_of(phase));
        if (!sweep_.is_unrolled_whole) {
            Term step = zero_;
            if (const int whole = sweep_.unrolled * sweep_.lanes; whole > 0)
                step = loop(phase, body, tallies, step, count_ - (whole - 1), sweep_.unrolled);
            loop(phase, body, tallies, step, count_ - lane_, 1);
        }
        for (int copy = 0; copy < copies_; ++copy) {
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

    const std::optional<Kept> kept_ = find_kept(function_, sweep_);
    /// For each place of the block.
    std::vector<Components> totals_ = std::vector<Components>(copies_);
};

}  // namespace

ir::Function apply_sweep(const ir::Function& function, const Sweep& sweep) {
    const IeeeMode mode;
    return sweep.order ? walk_in_order(function, sweep) : SweepBuilder(function, sweep).build();
}

}  // namespace fw::lower
