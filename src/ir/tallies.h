#pragma once

#include <vector>

#include "ir/function.h"

namespace fw::ir {

/// An array that a kernel only adds to, or only lowers or raises, and never looks at. Threads may
/// then have copies of their own, to be merged at the end.
struct Tally {
    std::uint32_t parameter;
    Op op;
    Type type;

    /// What changes no element, so that a merge can skip it and never touch the gaps in a view.
    Scalar blank() const;
};

std::vector<Tally> find_tallies(const Function& function);

}  // namespace fw::ir
