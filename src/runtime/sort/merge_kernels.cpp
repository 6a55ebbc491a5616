#include "runtime/sort/merge_kernels.h"

#include <cmath>
#include <functional>

#include "ir/passes.h"
#include "ir/term.h"

namespace fw::runtime {
namespace {

namespace p = merge_parameter;
using ir::Op;
using ir::Term;

Term least(Term a, Term b) {
    return apply(Op::min, a, b);
}

class MergeKernel {
public:
    explicit MergeKernel(const MergeForm& form) : form_(form), b_(parameters()) {}

    ir::Function build() && {
        switch (form_.step) {
            case MergeForm::Step::sort_tiles: sort_tiles(); break;
            case MergeForm::Step::split: split(); break;
            case MergeForm::Step::merge_tiles: merge_tiles(); break;
            case MergeForm::Step::merge_elements: merge_elements();
        }
        return ir::optimize(std::move(b_).finish());
    }

private:
    struct Element {
        Term key;
        Term place;
    };
    using Elements = std::vector<Element>;

    /// Two sorted runs: from `first` to `middle`, and from there to `end`.
    struct Runs {
        Term first;
        Term middle;
        Term end;
    };
    using KeyAt = FunctionRef<Term(Term)>;

    std::vector<ir::Parameter> parameters() const {
        using ir::Role;
        const bool scatters = form_.step != MergeForm::Step::merge_elements;
        const bool finds_splits = form_.step == MergeForm::Step::split;
        const auto array = [](const char* name, Role role, DType type, bool is_indexed) {
            return ir::Parameter{.name = name,
                                 .role = role,
                                 .type = type,
                                 .is_indexed = is_indexed,
                                 .whole_axes = is_indexed ? 2 : 0};
        };
        const auto role = [&](bool is_written) {
            return is_written && !finds_splits ? Role::out : Role::in;
        };
        std::vector all{
            array("keys", Role::in, word_, true), array("places", Role::in, DType::int32, true),
            array("sorted", role(form_.writes_keys), word_, scatters),
            array("order", role(form_.has_places), DType::int32, scatters),
            array("splits", finds_splits ? Role::out : Role::in, DType::int32, !finds_splits)};
        all.resize(p::rows, {"stride", Role::stride, DType::int64});
        all.push_back({"rows", Role::stride, DType::int64});
        all.resize(p::row, {"length", Role::stride, DType::int32});
        all.push_back({"row", Role::offset, DType::int64});
        all.resize(p::count, {"place", Role::offset, DType::int32});
        return all;
    }

    Term term(ir::Value value) { return {&b_, value}; }
    Term integer(int value) { return term(b_.number(DType::int32, value)); }
    Term given(std::uint32_t i) { return term(b_.input(i, 0, b_.parameter(i).type)); }

    void when(Term condition, FunctionRef<void()> body) {
        b_.branch(condition.value, b_.arm([&] {
            body();
            return ir::Values();
        }),
                  {});
    }

    /// In signed integers, since some devices would take a subnormal for 0.
    Term rank(Term key) const {
        const DType whole = size_of(word_) == 8 ? DType::int64 : DType::int32;
        if (!is_float(form_.type)) return is_signed_integer(form_.type) ? key.to(whole) : key;
        const Term size = (key << 1 >> 1).to(whole);
        const Term infinity =
            size.with(size.builder->constant({whole, Scalar::of(INFINITY).to(form_.type)->bits}));
        return select(size > infinity, infinity + 1, select(key.to(whole) < 0, -size, size));
    }

    /// It goes after any other.
    Term padding() {
        const Term ones = ~term(b_.number(word_, 0));
        return is_signed_integer(form_.type) ? ones >> 1 : ones;
    }

    Term offset(std::uint32_t array, Term row, Term place) {
        return row * given(p::strides + 2 * array) +
               place.to(DType::int64) * given(p::strides + 2 * array + 1);
    }

    Term read(std::uint32_t array, Term row, Term place) {
        return term(b_.access(Op::read, array, b_.parameter(array).type,
                              {offset(array, row, place).value}));
    }

    Element element_at(Term row, Term place) {
        return {read(p::keys, row, place),
                form_.has_places && !form_.numbers_them ? read(p::places, row, place) : place};
    }

    void write(Term row, Term place, const Element& element) {
        if (form_.writes_keys)
            b_.access(Op::write, p::new_keys, word_,
                      {offset(p::new_keys, row, place).value, element.key.value});
        if (form_.has_places)
            b_.access(Op::write, p::new_places, DType::int32,
                      {offset(p::new_places, row, place).value, element.place.value});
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
        b_.output(p::splits, 0, path_in_row(runs_around(place), place).value);
    }

    void share() {
        for (const DType type : {word_, DType::int32}) {
            if (shared_.empty() || form_.has_places)
                shared_.push_back(b_.add_local({.type = type,
                                                .length = static_cast<std::uint32_t>(form_.tile()),
                                                .shared_width = 1}));
        }
    }

    Term shared_key(Term slot) {
        return term(b_.load(shared_[0], least(slot, integer(form_.tile() - 1)).value));
    }

    Element shared_element(Term slot) {
        return {shared_key(slot), form_.has_places ? term(b_.load(shared_[1], slot.value)) : slot};
    }

    /// The slots that a thread moves between memory and the tile, so that neighbours move
    /// neighbours.
    Term moved_slot(int i) { return given(p::member) + i * form_.threads; }
    /// The slots that it merges.
    Term own_slot(int i) { return given(p::member) * keys_per_thread + i; }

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
        for (int i = 0; i < keys_per_thread; ++i) {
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
            return given(p::row) + (slot / room).to(DType::int64);
        };
        const auto place_of = [&](Term slot) {
            return given(p::column) * form_.tile() + (slot - slot / room * room);
        };
        const auto is_real = [&](Term slot) {
            return (row_of(slot) < given(p::rows)) & (place_of(slot) < given(p::length));
        };
        Elements own;
        for (int i = 0; i < keys_per_thread; ++i) {
            const Term slot = moved_slot(i);
            const Term key = read(p::keys, least(row_of(slot), given(p::rows) - 1),
                                  least(place_of(slot), given(p::length) - 1));
            own.push_back({select(is_real(slot), key, padding()), place_of(slot)});
        }
        put(own, &MergeKernel::moved_slot);

        // Only neighbours swap, which is stable.
        for (int i = 0; i < keys_per_thread; ++i) own[i] = shared_element(own_slot(i));
        for (int round = 0; round < keys_per_thread; ++round) {
            for (int i = round % 2; i + 1 < keys_per_thread; i += 2) {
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
            const Term run = threads * keys_per_thread;
            b_.exit_if((run >= room).value, {});
            const Term first = (given(p::member) & -(threads * 2)) * keys_per_thread;
            put(merge_own({first, first + run, first + run + run}), &MergeKernel::own_slot);
            return ir::Values{(threads * 2).value};
        });
        for (int i = 0; i < keys_per_thread; ++i) {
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
        const Term tiles = (given(p::length) - 1) / form_.tile() + 1;
        const auto split_at = [&](Term tile) {
            const Term at = row * tiles.to(DType::int64) + least(tile, tiles - 1).to(DType::int64);
            return term(b_.access(Op::read, p::splits, DType::int32, {at.value}));
        };
        const Term before = split_at(given(p::column));
        const Term from_first = select(start + count == runs.end, runs.middle - runs.first,
                                       split_at(given(p::column) + 1)) -
                                before;
        const Term second = runs.middle + (start - runs.first - before);
        Elements own;
        for (int i = 0; i < keys_per_thread; ++i) {
            const Term slot = least(moved_slot(i), count - 1);
            own.push_back(element_at(row, select(slot < from_first, runs.first + before + slot,
                                                 second + (slot - from_first))));
        }
        put(own, &MergeKernel::moved_slot);
        put(merge_own({integer(0), from_first, count}), &MergeKernel::own_slot);
        for (int i = 0; i < keys_per_thread; ++i)
            when(moved_slot(i) < count,
                 [&] { write(row, start + moved_slot(i), shared_element(moved_slot(i))); });
    }

    const MergeForm form_;
    const DType word_ = size_of(form_.type) == 8 ? DType::uint64 : DType::uint32;
    ir::Builder b_;
    /// The team's keys, and any places.
    std::vector<std::uint32_t> shared_;
};

}  // namespace

ir::Function merge_kernel(const MergeForm& form) {
    return MergeKernel(form).build();
}

}  // namespace fw::runtime
