#include "lower/look_back.h"

#include <bit>

#include "ir/words.h"
#include "lower/shelf.h"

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
        for (const ir::Value part : scan.identity) words_ += ir::words_in(b_.type_of(part));
    }

    void post(int level, Term node, const Values& state) const {
        const Term place = place_of(level, node);
        for (int i = 0; const ir::Value word : to_words(b_, state))
            raise(place + i++, zero_.with(word) ^ posting_key);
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
        return (scan_.stretches * level + scan_.stretch - scan_.stretch_in_row + node) * words_;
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

    Values state_in(Values words) const {
        for (ir::Value& word : words) word = (zero_.with(word) ^ posting_key).value;
        return from_words(b_, words, scan_.identity);
    }

    const LookBack& scan_;
    ir::Builder& b_ = *scan_.lane.builder;
    const Term zero_{&b_, b_.number(Type::uint32, 0)};
    int words_ = 0;
};

}  // namespace

Values LookBack::climb(Values own) const {
    ir::Builder& b = *lane.builder;
    const Board posts(*this);
    const int width = look_back_width(lanes);
    const int digit_bits = std::countr_zero(static_cast<unsigned>(width));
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
        const Term sibling = (node & -width) + lane;
        ir::Block awaited = b.arm([&] {
            return posts.await(level, sibling, [&] {
                return fold_alone(stretch_in_row - sibling * leaves, leaves);
            });
        });
        const Values theirs =
            b.branch((sibling < node).value, std::move(awaited), b.arm([&] { return identity; }));
        const Values earlier = scan_team(lane, width, theirs, identity, join).total;
        before = join(earlier, before);
        own = join(earlier, own);
    }
    return before;
}

Values LookBack::total_before(const Values& own) const {
    ir::Builder& b = *lane.builder;
    const int width = look_back_width(lanes);
    if (width == lanes) return climb(own);
    const Term climbs = has_independent_warps ? lane < width : lane.with(b.boolean(true));
    const Values before =
        b.branch(climbs.value, b.arm([&] { return climb(own); }), b.arm([&] { return identity; }));
    Shelf shelf(b, 1, Shelf::Owner::team);
    b.branch((lane == 0).value, b.arm([&] {
        shelf.put(lane.number(0), before);
        return Values();
    }),
             {});
    b.barrier(lanes);
    return shelf.get(lane.number(0), identity);
}

}  // namespace fw::lower
