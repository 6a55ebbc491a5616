// The kernels that sort on a GPU, as IR, and what they have in common.
#pragma once

#include "ir/term.h"

namespace fw::runtime {

/// Each thread of a team holds this many keys. An odd number spreads them over memory's banks.
constexpr int keys_to_merge = 7;
constexpr int keys_to_rank = 15;
constexpr int digit_bits = 8;
constexpr int digit_count = 1 << digit_bits;

struct SortForm {
    enum class Step : std::uint8_t {
        /// A team sorts one tile, or several short rows.
        sort_tiles,
        /// For each tile of a merge, how many of the keys before it come from the first run.
        split,
        /// A team merges one tile.
        merge_tiles,
        /// With no teams, each element of a merge finds itself.
        merge_elements,
        /// For each tile and digit, where its keys would end if the tile were sorted by that.
        count_digits,
        /// Adds up those ends, over each band of tiles.
        sum_bands,
        /// For each tile and digit, how far its keys must move.
        find_moves,
        /// A team sorts one tile by the digit, and moves it.
        move_keys,
    };

    Step step;
    /// The arrays hold its bits, as unsigned integers.
    DType type;
    DType offset_type;
    int threads;
    /// Whether places move with the keys, and whether they are yet to be written down.
    bool has_places = false;
    bool numbers_them = false;
    bool writes_keys = false;

    bool is_of_radix() const { return step >= Step::count_digits; }
    int tile() const { return threads * (is_of_radix() ? keys_to_rank : keys_to_merge); }
    bool operator==(const SortForm&) const = default;
};

namespace sort_parameter {
enum : std::uint8_t {
    keys,
    places,
    new_keys,
    new_places,
    /// Dense, with numbers for each tile or band.
    table,
    band_sums,
    new_table,
    /// Those of the row and of the element, for each of the first four.
    strides,
    rows = strides + 8,
    length,
    /// Of the runs that are merged, of each row's room in a tile, of the bits below the digit, or
    /// of a band.
    width,
    /// The launch's axes. The second counts tiles, bands or elements.
    row,
    column,
    member,
    count,
};
}  // namespace sort_parameter

class SortKernel {
protected:
    using Term = ir::Term;

    struct Element {
        Term key;
        Term place;
    };

    explicit SortKernel(const SortForm& form);

    ir::Function finish();

    Term term(ir::Value value) { return {&b_, value}; }
    Term integer(int value) { return term(b_.number(DType::int32, value)); }
    Term given(std::uint32_t i) { return term(b_.input(i, 0, b_.parameter(i).type)); }
    static Term least(Term a, Term b) { return apply(ir::Op::min, a, b); }
    void when(Term condition, FunctionRef<void()> body);

    /// An integer in the keys' order. Some devices would take a subnormal float for 0.
    Term rank(Term key) const;

    Term read(std::uint32_t array, Term row, Term place);
    Element element_at(Term row, Term place);
    void write(Term row, Term place, const Element& element);

    Term tile_count() { return (given(sort_parameter::length) - 1) / form_.tile() + 1; }
    /// In a table with that many `columns` for each row of keys.
    Term offset_in_table(Term columns, Term column);
    Term entry(std::uint32_t table, Term offset);
    std::uint32_t add_shared(DType type, int length);
    /// The slots that a thread moves between memory and a tile, so that neighbours move neighbours.
    Term moved_slot(int i) { return given(sort_parameter::member) + i * form_.threads; }
    /// The slots that it works on.
    Term own_slot(int i) { return given(sort_parameter::member) * keys_each() + i; }
    int keys_each() const { return form_.tile() / form_.threads; }

    const SortForm form_;
    const DType word_ = size_of(form_.type) == 8 ? DType::uint64 : DType::uint32;
    ir::Builder b_;

private:
    std::vector<ir::Parameter> parameters() const;
    Term offset(std::uint32_t array, Term row, Term place);
};

ir::Function merge_kernel(const SortForm& form);
ir::Function radix_kernel(const SortForm& form);

}  // namespace fw::runtime
