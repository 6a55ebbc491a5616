// One pass of a radix sort, from the lowest digit up. Each tile's digits are counted, and those
// counts summed. A tile is then sorted by the digit, so that it moves in runs. No team waits for
// another.
#include "ir/team_scan.h"
#include "runtime/sort/sort_kernel.h"

namespace fw::runtime {
namespace {

namespace p = sort_parameter;
using ir::Op;

class RadixKernel : SortKernel {
public:
    explicit RadixKernel(const SortForm& form) : SortKernel(form) {}

    ir::Function build() && {
        switch (form_.step) {
            case SortForm::Step::count_digits: count_digits(); break;
            case SortForm::Step::sum_bands: sum_bands(); break;
            case SortForm::Step::find_moves: find_moves(); break;
            default: move_keys();
        }
        return finish();
    }

private:
    using Terms = std::vector<Term>;

    /// A tag is a key's digit, above this many bits for its slot.
    static constexpr int slot_bits = 16;
    static constexpr int slot_mask = (1 << slot_bits) - 1;
    /// A tile is sorted by half a digit at a time, with two counts in each word.
    static constexpr int half_bits = digit_bits / 2;
    static constexpr int words_of_counts = 1 << (half_bits - 1);

    Terms for_each_key(FunctionRef<Term(int)> make) const {
        Terms made;
        for (int i = 0; i < keys_to_rank; ++i) made.push_back(make(i));
        return made;
    }

    Term load(std::uint32_t shared, Term slot) { return term(b_.load(shared, slot.value)); }
    void store(std::uint32_t shared, Term slot, Term value) {
        b_.store(shared, slot.value, value.value);
    }
    void barrier() { b_.barrier(form_.threads); }

    Term digit_of(Term key) {
        const Term ranked = rank(key);
        const Term sign = ~(~key.number(0) >> 1);
        const Term ordered = is_signed_integer(ranked.type()) ? ranked.to(word_) ^ sign : ranked;
        const Term below = given(p::width).to(word_) & (bits_of(word_) - 1);
        return (ordered >> below).to(DType::int32) & (digit_count - 1);
    }

    Term tile_start() { return given(p::column) * form_.tile(); }
    Term keys_in_tile() { return least(given(p::length) - tile_start(), integer(form_.tile())); }
    /// The spare slots of a row's last tile repeat its last key.
    Term place_of(int i) { return tile_start() + least(moved_slot(i), keys_in_tile() - 1); }

    Term offset_of(Term count, Term which, Term digit) {
        return offset_in_table(count, which) * digit_count + digit.to(form_.offset_type);
    }
    void tabulate(Term offset, Term value) {
        b_.access(Op::write, p::new_table, DType::int32, {offset.value, value.value});
    }

    ir::TeamScan sum_team(Term own) {
        const auto add = [&](const ir::Values& a, const ir::Values& b) {
            return ir::Values{(term(a[0]) + term(b[0])).value};
        };
        return ir::scan_team(given(p::member), form_.threads, {own.value}, {integer(0).value}, add);
    }

    Terms read_tile(std::uint32_t array) {
        return for_each_key([&](int i) { return read(array, given(p::row), place_of(i)); });
    }

    void count_digits() {
        const int digits_each = digit_count / form_.threads;
        const auto own_digit = [&](int i) { return given(p::member) * digits_each + i; };
        const std::uint32_t counts = add_shared(DType::uint32, digit_count);
        const Terms keys = read_tile(p::keys);
        const Term one = integer(1).to(DType::uint32);
        for (int i = 0; i < digits_each; ++i) store(counts, own_digit(i), one.number(0));
        barrier();
        for (int i = 0; i < keys_to_rank; ++i)
            when(moved_slot(i) < keys_in_tile(),
                 [&] { b_.tally(counts, digit_of(keys[i]).value, one.value); });
        barrier();
        Terms ends{integer(0)};
        for (int i = 0; i < digits_each; ++i)
            ends.push_back(ends.back() + load(counts, own_digit(i)).to(DType::int32));
        const Term before = term(sum_team(ends.back()).before[0]);
        for (int i = 0; i < digits_each; ++i)
            tabulate(offset_of(tile_count(), given(p::column), own_digit(i)), before + ends[i + 1]);
    }

    /// Replaces each count with the sum of those before it: by half-digit, and then by thread.
    void scan_counts(std::uint32_t counts) {
        const auto slot = [&](int i) { return given(p::member) * (words_of_counts + 1) + i; };
        Terms before{integer(0)};
        for (int i = 0; i <= words_of_counts; ++i)
            before.push_back(before.back() + load(counts, slot(i)));
        const ir::TeamScan team = sum_team(before.back());
        // The upper counts follow all of the lower.
        const Term first = term(team.before[0]) + (term(team.total[0]) << slot_bits);
        for (int i = 0; i <= words_of_counts; ++i) store(counts, slot(i), first + before[i]);
    }

    /// Leaves the tags in `shared`, in a stable order by the half-digit at that bit.
    void sort_tags(const Terms& tags, int bit, std::uint32_t shared) {
        const auto counter = [&](int i) {
            return (tags[i] >> bit & (words_of_counts - 1)) * form_.threads + given(p::member);
        };
        const auto is_upper = [&](int i) { return (tags[i] & (words_of_counts << bit)) != 0; };
        barrier();
        // A spare word for each thread makes the scan's stride odd.
        for (int i = 0; i <= words_of_counts; ++i) store(shared, moved_slot(i), integer(0));
        const Terms own_before = for_each_key([&](int i) {
            const Term counts = load(shared, counter(i));
            store(shared, counter(i),
                  counts + select(is_upper(i), integer(1 << slot_bits), integer(1)));
            return counts;
        });
        barrier();
        scan_counts(shared);
        barrier();
        const Terms slots = for_each_key([&](int i) {
            const Term counts = own_before[i] + load(shared, counter(i));
            return select(is_upper(i), counts >> slot_bits, counts & slot_mask);
        });
        barrier();
        for (int i = 0; i < keys_to_rank; ++i) store(shared, slots[i], tags[i]);
        barrier();
    }

    /// Adds up what `change_at` gives for each number from `first` to `end`, and shows `visit` each
    /// number and the sum before it. It takes several at a time, so that their reads overlap.
    Term accumulate(Term sum, Term first, Term end, FunctionRef<Term(Term)> change_at,
                    std::optional<FunctionRef<void(Term, Term)>> visit = std::nullopt) {
        constexpr int together = 16;
        return term(b_.loop({sum.value, first.value}, std::array{DType::int32},
                            [&](const ir::Values& state) {
                                Term total = term(state[0]);
                                const Term next = term(state[1]);
                                b_.exit_if((next >= end).value, {total.value});
                                Terms changes;
                                for (int i = 0; i < together; ++i)
                                    changes.push_back(change_at(least(next + i, end - 1)));
                                for (int i = 0; i < together; ++i) {
                                    if (visit)
                                        when(next + i < end, [&] { (*visit)(next + i, total); });
                                    total = total + select(next + i < end, changes[i], integer(0));
                                }
                                return ir::Values{total.value, (next + together).value};
                            })[0]);
    }

    Term band_count() { return (tile_count() - 1) / given(p::width) + 1; }
    Term band_start() { return given(p::column) * given(p::width); }
    Term band_end() { return least(band_start() + given(p::width), tile_count()); }

    /// No key has a digit below 0.
    Term entry_at(std::uint32_t table, Term count, Term which, Term digit) {
        const Term found = entry(table, offset_of(count, which, apply(Op::max, digit, integer(0))));
        return select(digit < 0, integer(0), found);
    }

    void sum_bands() {
        const Term digit = given(p::member);
        const Term sum = accumulate(integer(0), band_start(), band_end(), [&](Term tile) {
            return entry_at(p::table, tile_count(), tile, digit);
        });
        tabulate(offset_of(band_count(), given(p::column), digit), sum);
    }

    /// Before a tile's keys of one digit come earlier tiles' up to that digit, and later tiles'
    /// below it. Those below it in the tile itself are counted by a key's slot.
    void find_moves() {
        const Term digit = given(p::member);
        const auto end_in = [&](Term tile, Term of) {
            return entry_at(p::table, tile_count(), tile, of);
        };
        const Term outside = accumulate(integer(0), integer(0), band_count(), [&](Term band) {
            return entry_at(p::band_sums, band_count(), band,
                            digit - (band >= given(p::column)).to(DType::int32));
        });
        const auto change_at = [&](Term tile) {
            return end_in(tile, digit) - end_in(least(tile + 1, tile_count() - 1), digit - 1);
        };
        const auto note = [&](Term tile, Term move) {
            tabulate(offset_of(tile_count(), tile, digit), move);
        };
        accumulate(outside - end_in(band_start(), digit - 1), band_start(), band_end(), change_at,
                   note);
    }

    void fill(std::uint32_t shared, const Terms& values) {
        for (int i = 0; const Term value : values) store(shared, moved_slot(i++), value);
    }

    void move_keys() {
        const std::uint32_t keys = add_shared(word_, form_.tile());
        const std::uint32_t tags = add_shared(DType::int32, form_.tile());
        const std::uint32_t moves = add_shared(DType::int32, digit_count);
        Terms own_moves;
        for (int i = 0; i < digit_count / form_.threads; ++i)
            own_moves.push_back(
                entry(p::table, offset_of(tile_count(), given(p::column), moved_slot(i))));
        fill(keys, read_tile(p::keys));
        fill(moves, own_moves);
        barrier();
        const auto first_tag = [&](int i) {
            const Term digit = select(own_slot(i) < keys_in_tile(),
                                      digit_of(load(keys, own_slot(i))), integer(digit_count - 1));
            return digit << slot_bits | own_slot(i);
        };
        sort_tags(for_each_key(first_tag), slot_bits, tags);
        sort_tags(for_each_key([&](int i) { return load(tags, own_slot(i)); }),
                  slot_bits + half_bits, tags);

        const Terms sorted = for_each_key([&](int i) { return load(tags, moved_slot(i)); });
        // They wait where the tags were.
        const bool reads_places = form_.has_places && !form_.numbers_them;
        if (reads_places) {
            barrier();
            fill(tags, read_tile(p::places));
            barrier();
        }
        for (int i = 0; i < keys_to_rank; ++i) {
            const Term from = sorted[i] & slot_mask;
            const Term to = load(moves, sorted[i] >> slot_bits) + moved_slot(i);
            const Element element{load(keys, from),
                                  reads_places ? load(tags, from) : tile_start() + from};
            when(moved_slot(i) < keys_in_tile(), [&] { write(given(p::row), to, element); });
        }
    }
};

}  // namespace

ir::Function radix_kernel(const SortForm& form) {
    return RadixKernel(form).build();
}

}  // namespace fw::runtime
