#include "lower/look_back.h"

#include <bit>

namespace fw::lower {
namespace {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Values;

/// Each word says for itself that it has arrived, by not being 0, and so needs no fence. One that
/// equals this key never seems to arrive, which only costs time.
constexpr std::uint32_t posting_key = 0xffa5c3e1;
/// A few milliseconds' worth.
constexpr int most_polls = 1 << 12;

class Board {
public:
    explicit Board(const LookBack& scan) : scan_(scan) {
        for (const ir::Value part : scan.identity) words_ += words_for(b_.type_of(part));
    }

    void post(int level, Term node, const Values& state) const {
        Term place = place_of(level, node);
        for (const ir::Value value : state) {
            const Term part = node.with(value);
            const int words = words_for(part.type());
            const Type whole = words == 2 ? Type::uint64 : Type::uint32;
            const Term bits = is_float(part.type()) ? part.bits_as(whole) : part.to(whole);
            for (int i = 0; i < words; ++i, place = place + 1)
                raise(place, (bits >> 32 * i).to(Type::uint32) ^ posting_key);
        }
    }

    Values await(int level, Term node, FunctionRef<Values()> give_up) const {
        const Term place = place_of(level, node);
        const std::vector types(words_, Type::uint32);
        const Values words = b_.loop({node.number(0).value}, types, [&](const Values& carried) {
            Values seen;
            for (int i = 0; i < words_; ++i) seen.push_back(raise(place + i, zero_).value);
            const Term polls = node.with(carried[0]);
            b_.exit_if((~is_missing(seen)).value, seen);
            b_.exit_if((polls >= most_polls).value, seen);
            return Values{(polls + 1).value};
        });
        ir::Block alone = b_.arm(give_up);
        return b_.branch(is_missing(words).value, std::move(alone),
                         b_.arm([&] { return state_in(words); }), true);
    }

private:
    Term place_of(int level, Term node) const {
        return ((scan_.stretch - scan_.stretch_in_row + node) * scan_.levels + level) * words_;
    }

    Term raise(Term place, Term word) const {
        return word.with(
            b_.access(Op::atomic_max, scan_.board, Type::uint32, {place.value, word.value}));
    }

    Term is_missing(const Values& words) const {
        Term any = zero_ != 0;
        for (const ir::Value word : words) any = any | (zero_.with(word) == 0);
        return any;
    }

    Values state_in(const Values& words) const {
        Values state;
        auto next = words.begin();
        const auto take = [&] { return zero_.with(*next++) ^ posting_key; };
        for (const ir::Value part : scan_.identity) {
            const Type type = b_.type_of(part);
            Term bits = take();
            if (words_for(type) == 2) bits = bits.to(Type::uint64) | take().to(Type::uint64) << 32;
            state.push_back((is_float(type) ? bits.bits_as(type) : bits.to(type)).value);
        }
        return state;
    }

    const LookBack& scan_;
    ir::Builder& b_ = *scan_.lane.builder;
    const Term zero_{&b_, b_.number(Type::uint32, 0)};
    int words_ = 0;
};

}  // namespace

Values LookBack::total_before(Values own) const {
    ir::Builder& b = *lane.builder;
    const Board posts(*this);
    const int digit_bits = std::countr_zero(static_cast<unsigned>(lanes));
    Values before = identity;
    for (int level = 0; level < levels; ++level) {
        const int leaves = 1 << (digit_bits * level);
        const Term node = stretch_in_row >> digit_bits * level;
        const Term ends_node = (stretch_in_row & (leaves - 1)) == leaves - 1;
        b.branch((ends_node & (lane == 0)).value, b.arm([&] {
            posts.post(level, node, own);
            return Values();
        }),
                 {});
        const Term sibling = (node & -lanes) + lane;
        ir::Block awaited = b.arm([&] {
            return posts.await(level, sibling, [&] {
                return fold_alone(stretch_in_row - sibling * leaves, leaves);
            });
        });
        const Values theirs =
            b.branch((sibling < node).value, std::move(awaited), b.arm([&] { return identity; }));
        const Values earlier = scan_team(lane, lanes, theirs, identity, join).total;
        before = join(earlier, before);
        own = join(earlier, own);
    }
    return before;
}

}  // namespace fw::lower
