// The one tiled product for all GPUs that have groups of threads, as IR.
#pragma once

#include <string>
#include "ir/function.h"

namespace fw::linalg {

/// What a group of threads computes, and how. All are powers of two.
struct Tile {
    int rows;
    int columns;
    /// How many values of k the group's memory holds at a time.
    int depth;
    /// Of the sums in one thread's registers.
    int rows_each;
    int columns_each;

    int threads() const { return rows / rows_each * (columns / columns_each); }
    std::size_t shared_bytes(DType type) const;
    std::string name() const;
    bool operator==(const Tile&) const = default;
};

struct TiledForm {
    Tile tile;
    DType type;
    /// Whether the elements of a, and those of b, lie closest along k.
    bool a_runs_along_k;
    bool b_runs_along_k;
    /// Whether beta is other than 0.
    bool reads_c;

    bool operator==(const TiledForm&) const = default;
};

/// The kernel's parameters, in order.
namespace tiled_parameter {
enum : std::uint8_t {
    a,
    b,
    c,
    alpha,
    beta,
    m,
    n,
    k,
    /// How many depths it takes to cover k.
    trips,
    /// The launch's four axes.
    batch,
    tile_row,
    tile_column,
    member,
    /// Those of batch, row and column, for each of a, b and c.
    strides,
    count = strides + 9,
};
}  // namespace tiled_parameter

/// Every tile gives the same bits, since each sum goes through k in order.
ir::Function tiled_kernel(const TiledForm& form);

}  // namespace fw::linalg
