// A merge sort for every GPU, as IR. Each thread finds its own part of a merge by a binary search
// along a diagonal, the merge path of Green, McColl and Bader.
#pragma once

#include "ir/function.h"

namespace fw::runtime {

/// Each thread of a team holds this many keys. An odd number spreads them over memory's banks.
constexpr int keys_per_thread = 7;

struct MergeForm {
    enum class Step : std::uint8_t {
        /// A team sorts one tile, or several short rows.
        sort_tiles,
        /// For each tile of a merge, how many of the keys before it come from the first run.
        split,
        /// A team merges one tile.
        merge_tiles,
        /// With no teams, each element of a merge finds itself.
        merge_elements,
    };

    Step step;
    /// The arrays hold its bits, as unsigned integers.
    DType type;
    int threads;
    /// Whether places move with the keys, and whether they are yet to be written down.
    bool has_places;
    bool numbers_them;
    bool writes_keys;

    int tile() const { return threads * keys_per_thread; }
    bool operator==(const MergeForm&) const = default;
};

namespace merge_parameter {
enum : std::uint8_t {
    keys,
    places,
    new_keys,
    new_places,
    splits,
    /// Those of the row and of the element, for each of the first four.
    strides,
    rows = strides + 8,
    length,
    /// Of the runs that are merged; or for `sort_tiles`, of the room for each row in a tile.
    width,
    /// The launch's axes. The second counts tiles or elements.
    row,
    column,
    member,
    count,
};
}  // namespace merge_parameter

ir::Function merge_kernel(const MergeForm& form);

}  // namespace fw::runtime
