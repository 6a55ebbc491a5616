#pragma once

#include "lower/sweep.h"
#include "runtime/routine.h"
#include "runtime/walk.h"

namespace fw::runtime {

/// Runs a function that has reductions, and keeps the sweeps that it has needed so far.
class Reducer {
public:
    /// The function must outlast it.
    explicit Reducer(const ir::Function& function);

    /// The inputs must not overlap the outputs.
    Event run(const Venue& venue, const Slots& slots, const LaunchShape& shape);

private:
    class Call;

    struct Swept {
        lower::Sweep sweep;
        Routine routine;
    };

    Routine& routine_for(const lower::Sweep& sweep);

    const ir::Function& function_;
    /// Unlike its address, never that of another.
    std::uint64_t number_;
    Workload workload_;
    bool prints_;
    AppendList<Swept> swept_;
};

}  // namespace fw::runtime
