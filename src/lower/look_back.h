// How the teams of a scan learn each other's totals within one launch, so that it reads its input
// once.
//
// The stretches of a row are the leaves of a tree, in which a node has a child for each lane. The
// team that ends a node posts its total on a board. Each team then joins the earlier siblings of
// its ancestors, in an order that no timing changes.
#pragma once

#include "ir/team_scan.h"

namespace fw::lower {

/// A state takes this many words of the board for a part of that type.
constexpr int words_for(ir::Type part) {
    return size_of(part) == 8 ? 2 : 1;
}

struct LookBack {
    /// A whole array of uint32, which starts as zeros. Each stretch has room for `levels` states.
    std::uint32_t board;
    int levels;
    int lanes;
    ir::Term lane;
    /// Among all the launch's stretches, and among its row's.
    ir::Term stretch;
    ir::Term stretch_in_row;
    ir::Values identity;
    FunctionRef<ir::Values(const ir::Values&, const ir::Values&)> join;
    /// One lane's total of `count` stretches, from the one that is `back` before its own. No API
    /// promises that another team makes progress, so this is what follows a long wait.
    FunctionRef<ir::Values(ir::Term back, int count)> fold_alone;

    /// Of the row's earlier stretches, given this one's own.
    ir::Values total_before(ir::Values own) const;
};

}  // namespace fw::lower
