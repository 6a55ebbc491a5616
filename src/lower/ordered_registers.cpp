// An ordered walk on a CPU, where a team is the lanes of a register.
//
// In one pass, a team reads its stretch onto a shelf in its core's cache, and posts the total on
// the board. Once the earlier teams have posted theirs it knows its carry, and writes from the
// shelf.
#include <ranges>

#include "ir/team_scan.h"
#include "ir/words.h"
#include "lower/ordered_walker.h"
#include "lower/shelf.h"

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Values;
using enum Shelf::Owner;

class RegisterWalker final : public OrderedWalker {
public:
    using OrderedWalker::OrderedWalker;

private:
    /// Given the stretch's own total. Each thread adds up every total for itself, from where it
    /// last was, so that they agree to the bit and none waits for another's sum.
    State find_carry(const State& own) {
        if (!sweep_.posts) {
            if (selects()) leave_total(own);
            return identity_;
        }
        const Values words = to_words(b_, own);
        const auto place_of = [&](Term stretch, std::size_t word) {
            const Term number = given(order_.stretch);
            return ((number + stretch.to(number.type())) * words.size() + word).value;
        };
        when(lane_ == 0, [&] {
            for (std::size_t i = 0; i < words.size(); ++i)
                b_.access(Op::write, order_.board, Type::uint32, {place_of(zero_, i), words[i]});
        });
        const Term others = term(b_.together(Op::await_earlier, sweep_.lanes));
        const Term first = -apply(Op::min, others, given(order_.stretch_in_row));
        const auto add_posted = [&](const State& so_far, Term stretch) {
            Values posted;
            for (std::size_t i = 0; i < words.size(); ++i)
                posted.push_back(
                    b_.access(Op::read, order_.board, Type::uint32, {place_of(stretch, i)}));
            return joined(so_far, from_words(b_, posted, identity_));
        };
        State carry = repeat(carry_into(first), first, zero_, 1, add_posted).state;
        leave_total(joined(carry, own));
        return carry;
    }

    void prefault(FunctionRef<Term(std::uint32_t output)> offset_in) {
        for (const std::uint32_t i : phase_.outputs) {
            if (sweep_.posts) b_.access(Op::prefault, i, Type::uint32, {offset_in(i).value});
        }
    }

    // A scan goes through tiles, in which each lane has a run. They are transposed as they move.

    using Step = FunctionRef<State(const State&, Distance at, Term slot)>;
    /// Goes along a lane's run, from a state.
    using Run = FunctionRef<State(const State&, Step)>;

    State for_each_tile(const State& start,
                        FunctionRef<State(const State&, Term tile, Run)> visit) {
        const int places = sweep_.lanes * sweep_.run;
        const auto take = [&](const State& so_far, Term tile, Term count, int steps) {
            return visit(so_far, tile, [&](const State& before, Step step) {
                const auto advance = [&](State state, Term first) {
                    for (int i = 0; i < steps; ++i)
                        state = step(state, {tile * places + first, 0, i},
                                     tile * sweep_.run + first + i);
                    return state;
                };
                return repeat(before, zero_, count, steps, advance).state;
            });
        };
        const Term run = zero_.number(sweep_.run);
        const Progress whole =
            repeat(start, zero_, count_ / places, 1, [&](const State& so_far, Term tile) {
                return take(so_far, tile, run, std::max(sweep_.unrolled, 1));
            });
        const Term left = count_ - count_ / places * places - lane_ * sweep_.run;
        return take(whole.state, whole.place, apply(Op::min, left, run), 1);
    }

    void scan(const State& /*carry*/) override {
        Shelf items(b_, sweep_.shelf_slots, member);
        Shelf starts(b_, sweep_.shelf_slots / sweep_.run, member);
        const State own = for_each_tile(identity_, [&](const State& so_far, Term tile, Run run) {
            const State in_run = run(identity_, [&](const State& state, Distance at, Term slot) {
                Components known;
                const State terms = lifted(at, known);
                items.put(slot, item_of(terms, at, known));
                return joined(state, terms);
            });
            const auto [before, total] = scan_team(lane_, sweep_.lanes, in_run, identity_, join_);
            starts.put(tile, joined(so_far, before));
            return joined(so_far, total);
        });
        const State carry = find_carry(own);
        prefault([&](std::uint32_t i) { return position({i, 0}, {zero_}); });
        for_each_tile({}, [&](const State&, Term tile, Run run) {
            run(joined(carry, starts.get(tile, identity_)),
                [&](const State& state, Distance at, Term slot) {
                    Components known;
                    State after = joined(state, unpack(items.get(slot, item_model()), known));
                    store(outputs(phase_.outputs, after, at, known), at);
                    return after;
                });
            return State();
        });
    }

    // A selection takes neighbouring places at each step, and compresses those that it keeps.

    struct Candidates {
        Term keeps;
        Components values;
    };

    Candidates read_step(Term step) {
        const Term place = step * sweep_.lanes + lane_;
        const Distance at{apply(Op::min, place, count_ - 1)};
        Components known;
        const Term keeps = (term(lifted(at, known)[0]) != 0) & (place < count_);
        return {keeps, writes() ? outputs(phase_.outputs, identity_, at, known) : Components()};
    }

    /// `visit` is told how many were kept before each step, and returns its `keeps`.
    Term for_each_step(Term start, FunctionRef<Term(Term so_far, Term step)> visit) {
        const auto advance = [&](const State& state, Term step) {
            const Term so_far = term(state[0]);
            return State{(so_far + count(visit(so_far, step)).to(so_far.type())).value};
        };
        const Term steps = (count_ + (sweep_.lanes - 1)) / sweep_.lanes;
        return term(repeat({start.value}, zero_, steps, 1, advance).state[0]);
    }

    Term count(Term keeps) {
        return term(b_.together(Op::ballot_count, sweep_.lanes, {keeps.value}));
    }

    ir::Value compressed(ir::Value value, Term keeps) {
        Values words = to_words(b_, {value});
        for (ir::Value& word : words)
            word = b_.together(Op::compress, sweep_.lanes, {word, keeps.value});
        return from_words(b_, words, {value})[0];
    }

    Term write_step(Term so_far, Candidates step) {
        for (ir::Value& value : std::views::values(step.values))
            value = compressed(value, step.keeps);
        const Term place = so_far + lane_.to(so_far.type());
        const auto write = [&] { write_packed(step.values, place); };
        // While there is room it writes the whole register, and later steps write over the excess.
        const Term has_room = is_own(so_far + (sweep_.lanes - 1));
        const Term kept = count(step.keeps);
        when(has_room, write);
        when(~has_room, [&] { when((lane_ < kept) & is_own(place), write); });
        return step.keeps;
    }

    State fold() override {
        return {for_each_step(term(identity_[0]), [&](Term, Term step) {
                    return read_step(step).keeps;
                }).value};
    }

    void pack(Term kept_before) override {
        if (sweep_.has_carries) {
            for_each_step(kept_before, [&](Term so_far, Term step) {
                return write_step(so_far, read_step(step));
            });
            return;
        }
        Shelf shelf(b_, sweep_.shelf_slots, member);
        Components values;
        Values item;
        const Term own = for_each_step(kept_before, [&](Term, Term step) {
            const Candidates read = read_step(step);
            values = read.values;
            item = {read.keeps.to(Type::int32).value};
            std::ranges::copy(std::views::values(values), std::back_inserter(item));
            shelf.put(step, item);
            return read.keeps;
        });
        const Term start = term(find_carry({own.value})[0]);
        end_ = start + own;
        prefault([&](std::uint32_t) { return start; });
        for_each_step(start, [&](Term so_far, Term step) {
            const Values kept = shelf.get(step, item);
            std::ranges::copy(std::span(kept).subspan(1), std::views::values(values).begin());
            return write_step(so_far, {term(kept[0]) != 0, values});
        });
    }
};

}  // namespace

ir::Function walk_registers_in_order(const ir::Function& function, const Sweep& sweep) {
    return RegisterWalker(function, sweep).build();
}

}  // namespace fw::lower
