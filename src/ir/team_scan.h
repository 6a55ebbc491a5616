#pragma once

#include "ir/term.h"

namespace fw::ir {

struct TeamScan {
    /// The total of the members before this one, and that of them all.
    Values before;
    Values total;
};

/// `join` takes an earlier item and a later one, and need not commute.
TeamScan scan_team(Term member, int members, const Values& own, const Values& identity,
                   FunctionRef<Values(const Values&, const Values&)> join);

/// Part by part.
Values select(Term condition, const Values& if_true, const Values& if_false);

}  // namespace fw::ir
