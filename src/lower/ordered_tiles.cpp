// An ordered walk on a GPU. A team reads its tile with its lanes side by side, and each lane scans
// a run of neighbours, so the items pass through a shelf. They wait there for the carry, too: with
// few registers each, enough teams fit to hide each other's waits.
#include <ranges>

#include "lower/look_back.h"
#include "lower/ordered_walker.h"
#include "lower/shelf.h"

namespace fw::lower {
namespace {

using ir::Values;

class TileWalker final : public OrderedWalker {
public:
    using OrderedWalker::OrderedWalker;

private:
    int places() const { return sweep_.run * sweep_.lanes; }
    Term beside_others(int i) const { return lane_ + i * sweep_.lanes; }
    Term in_run(int i) const { return lane_ * sweep_.run + i; }
    /// Past the tile's end, it is the last place again.
    Distance clamped(Term place) const { return {apply(ir::Op::min, place, count_ - 1)}; }

    /// Visits a lane's places, beside the other lanes', and says whether each is within the tile.
    void for_each_place(FunctionRef<void(Term place, Distance at, Term is_within)> visit) {
        // A constant distance takes no register.
        const auto visit_nth = [&](int i, Term is_within) {
            visit(beside_others(i), {lane_, 0, i * sweep_.lanes}, is_within);
        };
        if (sweep_.look_back_levels < 2) {
            for (int i = 0; i < sweep_.run; ++i) visit_nth(i, beside_others(i) < count_);
            return;
        }
        // Nearly every tile is whole, and the tests would cost those their registers.
        when(count_ == places(), [&] {
            for (int i = 0; i < sweep_.run; ++i) visit_nth(i, term(b_.boolean(true)));
        });
        when(count_ != places(), [&] {
            repeat({}, lane_, zero_.number(places()), sweep_.lanes, [&](const State&, Term place) {
                visit(place, {place}, place < count_);
                return State();
            });
        });
    }

    State terms_in_run(int i, Components& known) {
        return unpack(shelf_.get(in_run(i), item_model()), known);
    }

    ir::TeamScan shelve_and_scan_runs() {
        for_each_place([&](Term place, Distance at, Term is_within) {
            Components known;
            if (!b_.known(is_within.value)) at = clamped(place);
            shelf_.put(place, item_of(select(is_within, lifted(at, known), identity_), at, known));
        });
        b_.barrier(sweep_.lanes);
        Components unused;
        State total = terms_in_run(0, unused);
        for (int i = 1; i < sweep_.run; ++i) total = joined(total, terms_in_run(i, unused));
        return scan_team(lane_, sweep_.lanes, total, identity_, join_);
    }

    void scan(const State& given_carry) override {
        State carry = given_carry;
        const ir::TeamScan runs = shelve_and_scan_runs();
        if (sweep_.look_back_levels > 0) {
            const State earlier = look_back(runs.total, identity_, join_);
            carry = sweep_.has_carries ? joined(carry, earlier) : earlier;
            if (sweep_.has_carries) leave_total(joined(carry, runs.total));
        }
        State state = joined(carry, runs.before);
        Components written;
        Values values;
        for (int i = 0; i < sweep_.run; ++i) {
            Components known;
            state = joined(state, terms_in_run(i, known));
            written = outputs(phase_.outputs, state, clamped(in_run(i)), known);
            values.clear();
            std::ranges::copy(std::views::values(written), std::back_inserter(values));
            shelf_.put(in_run(i), values);
        }
        b_.barrier(sweep_.lanes);
        for_each_place([&](Term place, Distance at, Term is_within) {
            std::ranges::copy(shelf_.get(place, values), std::views::values(written).begin());
            when(is_within, [&] { store(written, at); });
        });
    }

    /// 1 or 0.
    Term keeps(int i, Components& known) {
        const Term own = term(lifted(clamped(beside_others(i)), known)[0]).to(ir::Type::int32);
        return select(beside_others(i) < count_, own, zero_);
    }

    ir::TeamScan count_team(Term own) {
        return scan_team(lane_, sweep_.lanes, {own.value}, {zero_.value}, add_);
    }

    State fold() override {
        if (!selects()) return shelve_and_scan_runs().total;
        // A count comes out the same in any order.
        Term kept = zero_;
        for (int i = 0; i < sweep_.run; ++i) {
            Components known;
            kept = kept + keeps(i, known);
        }
        return {b_.convert(count_team(kept).total[0], b_.type_of(identity_[0]))};
    }

    /// Only the counts go on the shelf. Each place then has its rank among those that are kept, or
    /// 0.
    void pack(Term kept_before) override {
        std::vector<Components> known(sweep_.run);
        for (int i = 0; i < sweep_.run; ++i) {
            shelf_.put(beside_others(i), {keeps(i, known[i]).value});
            // So that what only the outputs read is on its way too.
            outputs(phase_.outputs, identity_, clamped(beside_others(i)), known[i]);
        }
        b_.barrier(sweep_.lanes);
        const auto number_at = [&](Term slot) { return term(shelf_.get(slot, {zero_.value})[0]); };
        Term in_own_run = zero_;
        for (int i = 0; i < sweep_.run; ++i) in_own_run = in_own_run + number_at(in_run(i));
        const auto [before, own] = count_team(in_own_run);
        Term rank = term(before[0]);
        for (int i = 0; i < sweep_.run; ++i) {
            const Term is_kept = number_at(in_run(i));
            rank = rank + is_kept;
            shelf_.put(in_run(i), {(rank * is_kept).value});
        }
        if (sweep_.look_back_levels > 0) {
            const ir::Type type = kept_before.type();
            kept_before = kept_before + term(look_back(own, {zero_.value}, add_)[0]).to(type);
            end_ = kept_before + term(own[0]).to(type);
            leave_total({(base_ + end_).value});
        }
        b_.barrier(sweep_.lanes);
        for (int i = 0; i < sweep_.run; ++i) {
            rank = number_at(beside_others(i));
            const Term after = kept_before + rank.to(kept_before.type());
            when((rank != 0) & is_own(after - 1), [&] {
                write_packed(
                    outputs(phase_.outputs, {after.value}, clamped(beside_others(i)), known[i]),
                    after - 1);
            });
        }
    }

    /// The states may be in other types than the terms.
    State look_back(const State& own, const State& identity, const Join& join) {
        const auto fold_alone = [&](Term back, int count) {
            return repeat(identity, -back * places(), (count - back) * places(), 1,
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
                        given(order_.stretches),
                        sweep_.look_back_levels,
                        sweep_.lanes,
                        sweep_.has_independent_warps,
                        lane_,
                        given(order_.stretch).to(ir::Type::int32),
                        given(order_.stretch_in_launch),
                        identity,
                        join,
                        fold_alone}
            .total_before(own);
    }

    const Join add_ = [this](const State& a, const State& b) {
        return State{(term(a[0]) + term(b[0])).value};
    };
    Shelf shelf_{b_, places(), Shelf::Owner::team};
};

}  // namespace

ir::Function walk_tiles_in_order(const ir::Function& function, const Sweep& sweep) {
    return TileWalker(function, sweep).build();
}

}  // namespace fw::lower
