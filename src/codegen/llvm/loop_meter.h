#pragma once

#include <map>
#include <optional>

#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// A loop's exit for when its counter, which rises by one, is no longer below a fixed bound. All
/// that comes before it in a trip may be run twice.
struct CountedExit {
    ir::Value exit;
    /// Its place among the values that the loop carries.
    std::size_t counter;
    ir::Value bound;
};

std::optional<CountedExit> find_counted_exit(const ir::Function& function, const ir::Inst& loop);

/// Makes the loops that may be long count their work on `%meter`, so that the call can be
/// interrupted. A function without such loops gets no code.
///
/// A loop with a CountedExit is strip-mined, which adds nothing to its trips. Any other takes one
/// subtraction and one branch in each.
class LoopMeter {
public:
    /// A run of trips between two pauses.
    struct Strip {
        std::string start;
        /// The variable.
        Reg counter;
        Reg first;
        /// What the exit compares the counter with, in place of the bound.
        Reg limit;
    };

    LoopMeter(Writer& out, const ir::Function& function);

    bool may_be_long(ir::Value loop) const { return trip_costs_.contains(loop); }

    /// At the end of each trip of a loop that has no strips.
    void count_trip(ir::Value loop);

    /// Just before the loop.
    Strip start_strip(ir::Value loop, const Reg& counter, const Reg& bound);
    /// At the counted exit, which it does not take unless `is_done`.
    void end_strip(const Strip& strip, const Reg& is_done);
    /// Just after the loop.
    void count_last_strip(ir::Value loop, const Strip& strip);

    /// Before the function returns.
    void finish();

private:
    /// Notes the loops in it that must count, and returns the cost of all but their further trips.
    double survey(const ir::Function& function, const ir::Block& block);
    void count(const std::string& work);
    void pause();

    Writer& out_;
    std::map<ir::Value, std::int64_t> trip_costs_;
    /// Meter::left, held in a register.
    Reg left_;
};

}  // namespace fw::codegen::llvm
