#pragma once

#include "runtime/placement/history.h"
#include "runtime/shapes.h"
#include "support/append_list.h"

namespace fw::runtime {

/// What `auto` knows of one function.
class Appetite {
public:
    /// The function must outlast it.
    Appetite(const ir::Function& function, Precision precision);

    Demand demand_of(const Slots& slots, const LaunchShape& shape) const;
    /// The parameters whose values, and not only shapes, the demand depends on.
    std::span<const std::uint32_t> counts() const { return loop_bounds_; }
    History& history();

private:
    const ir::Function& function_;
    Precision precision_;
    double cost_;
    std::vector<std::uint32_t> loop_bounds_;
    /// It has at most one.
    AppendList<std::shared_ptr<History>> history_;
};

}  // namespace fw::runtime
