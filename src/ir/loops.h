// What can be told of a loop without running it.
#pragma once

#include <optional>
#include <vector>

#include "ir/function.h"

namespace fw::ir {

/// How many whole trips a loop makes before its one exit, if constants decide that and it is at
/// most `limit`.
std::optional<int> trip_count(const Function& function, const Inst& loop, int limit);

/// Whether some exit asks if an integer that moves in constant steps has passed another number.
bool counts_to_a_limit(const Function& function, const Inst& loop);

/// An int32 that goes up by 1 on each trip.
struct Counter {
    /// Among the loop's variables.
    std::size_t place;
    /// A parameter or a constant.
    Value end;
};

/// If the loop has only one exit, and takes it once the counter has reached its end.
std::optional<Counter> counter_of(const Function& function, const Inst& loop);

/// An outermost loop that counts up from 0 or more, and ends once it passes a parameter.
struct CountedLoop {
    std::uint32_t bound;
    double cost_of_trip;
};

std::vector<CountedLoop> counted_loops(const Function& function);

/// The inputs that some loop compares with to decide when it ends. Where `counted_loops` is
/// sure, this is wary: it serves limits that a long loop must not break.
std::vector<std::uint32_t> loop_bounds(const Function& function);

/// Whether it is an innermost loop of so little arithmetic that its counting matters.
bool is_tight(const Function& function, const Inst& loop);

/// Whether it is an innermost loop that reads a whole array.
bool is_read_loop(const Function& function, const Inst& inst);
bool has_read_loop(const Function& function);

}  // namespace fw::ir
