// How the teams of a scan learn each other's totals within one launch, so that it reads its input
// once.
//
// The stretches of a row are the leaves of a tree, in which a node has a child for each lane of a
// warp. The team that ends a node posts its total on a board. Each team then joins the earlier
// siblings of its ancestors, in an order that no timing changes.
#pragma once

#include <algorithm>

#include "ir/team_scan.h"

namespace fw::lower {

/// The children of a node. More than one warp's worth of waiting lanes slow each other down.
constexpr int look_back_width(int lanes) {
    return std::min(lanes, 32);
}

struct LookBack {
    /// A whole array of uint32, which starts as zeros. Each level has room for a state of each of
    /// its `stretches`.
    std::uint32_t board;
    ir::Term stretches;
    int levels;
    int lanes;
    /// As in SweepLimits.
    bool has_independent_warps;
    ir::Term lane;
    /// Among all the board's stretches, and among those of its row that the launch has.
    ir::Term stretch;
    ir::Term stretch_in_row;
    ir::Values identity;
    FunctionRef<ir::Values(const ir::Values&, const ir::Values&)> join;
    /// One lane's total of `count` stretches, from the one that is `back` before its own. No API
    /// promises that another team makes progress, so this is what follows a long wait.
    FunctionRef<ir::Values(ir::Term back, int count)> fold_alone;

    /// Of the row's earlier stretches, given this one's own.
    ir::Values total_before(const ir::Values& own) const;
    /// The same, but only in the first warp, whose lanes are those that have siblings.
    ir::Values climb(ir::Values own) const;
};

}  // namespace fw::lower
