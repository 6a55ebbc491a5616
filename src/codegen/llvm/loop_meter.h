#pragma once

#include <map>

#include "codegen/llvm/writer.h"

namespace fw::codegen::llvm {

/// Makes the loops that may be long count their trips on `%meter`, so that the call
/// can be interrupted. That takes one subtraction and one branch, which no other work waits for.
/// A function without such loops gets no code.
class LoopMeter {
public:
    LoopMeter(Writer& out, const ir::Function& function);

    /// At the end of a trip, just before the jump to `top`.
    void count_trip(ir::Value loop, const std::string& top);
    /// Before the function returns.
    void finish();

private:
    /// Notes the loops in it that must count, and returns the cost of all but their further trips.
    double survey(const ir::Function& function, const ir::Block& block);

    Writer& out_;
    std::map<ir::Value, std::int64_t> trip_costs_;
    /// Meter::left, held in a register.
    Reg left_;
};

}  // namespace fw::codegen::llvm
