// A merge sort for every GPU. Each thread finds its own part of a merge by a binary search along a
// diagonal, the merge path of Green, McColl and Bader.
#include <functional>

#include "runtime/sort/sort_kernel.h"

namespace fw::runtime {
namespace {

namespace p = sort_parameter;
using ir::Op;

class MergeKernel : SortKernel {
public:
    explicit MergeKernel(const SortForm& form) : SortKernel(form) {}

    ir::Function build() && {
        switch (form_.step) {
            case SortForm::Step::sort_tiles: sort_tiles(); break;
            case SortForm::Step::split: split(); break;
            case SortForm::Step::merge_tiles: merge_tiles(); break;
            default: merge_elements();
        }
        return finish();
    }

private:
    using Elements = std::vector<Element>;

    /// Two sorted runs: from `first` to `middle`, and from there to `end`.
    struct Runs {
        Term first;
        Term middle;
        Term end;
    };
    using KeyAt = FunctionRef<Term(Term)>;

    /// It goes after any other key.
    Term padding() {
        const Term ones = ~term(b_.number(word_, 0));
        return is_signed_integer(form_.type) ? ones >> 1 : ones;
    }

    /// How many of the first `count` keys of a merge come from the first run.
    Term merge_path(const Runs& runs, Term count, KeyAt key_at) {
        const Term low = apply(Op::max, count - (runs.end - runs.middle), count.number(0));
        const Term high = least(count, runs.middle - runs.first);
        return term(
            b_.loop({low.value, high.value}, std::array{DType::int32}, [&](const ir::Values& ends) {
                const Term from = term(ends[0]);
                const Term to = term(ends[1]);
                b_.exit_if((from >= to).value, {ends[0]});
                const Term half = from + ((to - from) >> 1);
                const Term is_taken =
                    rank(key_at(runs.first + half)) <= rank(key_at(runs.middle + count - 1 - half));
                return ir::Values{select(is_taken, half + 1, from).value,
                                  select(is_taken, to, half).value};
            })[0]);
    }

    /// Of equal keys, the first run's goes first.
    Term takes_first(const Runs& runs, Term a, Term b, Term key_of_a, Term key_of_b) const {
        return (b >= runs.end) | ((a < runs.middle) & (rank(key_of_a) <= rank(key_of_b)));
    }

    /// Those that the place is in, in its row.
    Runs runs_around(Term place) {
        const Term first = place / given(p::width) / 2 * 2 * given(p::width);
        const auto after = [&](Term start) {
            return start + least(given(p::width), given(p::length) - start);
        };
        return {first, after(first), after(after(first))};
    }

    Term path_in_row(const Runs& runs, Term place) {
        return merge_path(runs, place - runs.first,
                          [&](Term at) { return read(p::keys, given(p::row), at); });
    }

    void merge_elements() {
        const Term place = given(p::column);
        const Runs runs = runs_around(place);
        const Term taken = path_in_row(runs, place);
        const Term a = runs.first + taken;
        const Term b = runs.middle + (place - a);
        const auto key = [&](Term at) {
            return read(p::keys, given(p::row), least(at, runs.end - 1));
        };
        const Element found =
            element_at(given(p::row), select(takes_first(runs, a, b, key(a), key(b)), a, b));
        if (form_.writes_keys) b_.output(p::new_keys, 0, found.key.value);
        if (form_.has_places) b_.output(p::new_places, 0, found.place.value);
    }

    void split() {
        const Term place = given(p::column) * form_.tile();
        b_.access(Op::write, p::new_table, DType::int32,
                  {offset_in_table(tile_count(), given(p::column)).value,
                   path_in_row(runs_around(place), place).value});
    }

    void share() {
        shared_ = {add_shared(word_, form_.tile())};
        if (form_.has_places) shared_.push_back(add_shared(DType::int32, form_.tile()));
    }

    Term shared_key(Term slot) {
        return term(b_.load(shared_[0], least(slot, integer(form_.tile() - 1)).value));
    }

    Element shared_element(Term slot) {
        return {shared_key(slot), form_.has_places ? term(b_.load(shared_[1], slot.value)) : slot};
    }

    void put(const Elements& elements, Term (MergeKernel::*slot)(int)) {
        b_.barrier(form_.threads);
        for (int i = 0; const Element& element : elements) {
            const Term at = std::invoke(slot, this, i++);
            b_.store(shared_[0], at.value, element.key.value);
            if (form_.has_places) b_.store(shared_[1], at.value, element.place.value);
        }
        b_.barrier(form_.threads);
    }

    /// Past the runs' end, it gives anything.
    Elements merge_own(const Runs& runs) {
        const Term count = least(own_slot(0), runs.end) - runs.first;
        const Term taken = merge_path(runs, count, [&](Term slot) { return shared_key(slot); });
        Term a = runs.first + taken;
        Term b = runs.middle + (count - taken);
        Term key_of_a = shared_key(a);
        Term key_of_b = shared_key(b);
        Elements merged;
        for (int i = 0; i < keys_to_merge; ++i) {
            const Term is_first = takes_first(runs, a, b, key_of_a, key_of_b);
            const Term slot = least(select(is_first, a, b), integer(form_.tile() - 1));
            merged.push_back({select(is_first, key_of_a, key_of_b), shared_element(slot).place});
            const Term next = shared_key(slot + 1);
            key_of_a = select(is_first, next, key_of_a);
            key_of_b = select(is_first, key_of_b, next);
            a = a + is_first.to(DType::int32);
            b = b + (~is_first).to(DType::int32);
        }
        return merged;
    }

    void sort_tiles() {
        share();
        const Term room = given(p::width);
        const auto row_of = [&](Term slot) {
            return given(p::row) + (slot / room).to(form_.offset_type);
        };
        const auto place_of = [&](Term slot) {
            return given(p::column) * form_.tile() + (slot - slot / room * room);
        };
        const auto is_real = [&](Term slot) {
            return (row_of(slot) < given(p::rows)) & (place_of(slot) < given(p::length));
        };
        Elements own;
        for (int i = 0; i < keys_to_merge; ++i) {
            const Term slot = moved_slot(i);
            const Term key = read(p::keys, least(row_of(slot), given(p::rows) - 1),
                                  least(place_of(slot), given(p::length) - 1));
            own.push_back({select(is_real(slot), key, padding()), place_of(slot)});
        }
        put(own, &MergeKernel::moved_slot);

        // Only neighbours swap, which is stable.
        for (int i = 0; i < keys_to_merge; ++i) own[i] = shared_element(own_slot(i));
        for (int round = 0; round < keys_to_merge; ++round) {
            for (int i = round % 2; i + 1 < keys_to_merge; i += 2) {
                const Term swaps = rank(own[i + 1].key) < rank(own[i].key);
                const auto either = [&](const Element& a, const Element& b) {
                    return Element{select(swaps, b.key, a.key), select(swaps, b.place, a.place)};
                };
                std::tie(own[i], own[i + 1]) =
                    std::pair(either(own[i], own[i + 1]), either(own[i + 1], own[i]));
            }
        }
        put(own, &MergeKernel::own_slot);
        b_.loop({integer(1).value}, {}, [&](const ir::Values& state) {
            const Term threads = term(state[0]);
            const Term run = threads * keys_to_merge;
            b_.exit_if((run >= room).value, {});
            const Term first = (given(p::member) & -(threads * 2)) * keys_to_merge;
            put(merge_own({first, first + run, first + run + run}), &MergeKernel::own_slot);
            return ir::Values{(threads * 2).value};
        });
        for (int i = 0; i < keys_to_merge; ++i) {
            const Term slot = moved_slot(i);
            when(is_real(slot), [&] { write(row_of(slot), place_of(slot), shared_element(slot)); });
        }
    }

    void merge_tiles() {
        share();
        const Term row = given(p::row);
        const Term start = given(p::column) * form_.tile();
        const Runs runs = runs_around(start);
        const Term count = least(runs.end - start, integer(form_.tile()));
        const auto split_at = [&](Term tile) {
            return entry(p::table, offset_in_table(tile_count(), least(tile, tile_count() - 1)));
        };
        const Term before = split_at(given(p::column));
        const Term from_first = select(start + count == runs.end, runs.middle - runs.first,
                                       split_at(given(p::column) + 1)) -
                                before;
        const Term second = runs.middle + (start - runs.first - before);
        Elements own;
        for (int i = 0; i < keys_to_merge; ++i) {
            const Term slot = least(moved_slot(i), count - 1);
            own.push_back(element_at(row, select(slot < from_first, runs.first + before + slot,
                                                 second + (slot - from_first))));
        }
        put(own, &MergeKernel::moved_slot);
        put(merge_own({integer(0), from_first, count}), &MergeKernel::own_slot);
        for (int i = 0; i < keys_to_merge; ++i)
            when(moved_slot(i) < count,
                 [&] { write(row, start + moved_slot(i), shared_element(moved_slot(i))); });
    }

    /// The team's keys, and any places.
    std::vector<std::uint32_t> shared_;
};

}  // namespace

ir::Function merge_kernel(const SortForm& form) {
    return MergeKernel(form).build();
}

}  // namespace fw::runtime
