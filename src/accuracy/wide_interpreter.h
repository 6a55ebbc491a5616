#pragma once

#include "accuracy/tracer.h"

namespace fw::accuracy {

/// Runs a function that has no teams on one element, with its floats in the wider type.
class WideInterpreter {
public:
    /// Carries out an input, an output or an access to an array, and returns its value if it has
    /// one.
    using Outside = FunctionRef<Number(const ir::Inst&, std::span<const Number> args)>;

    WideInterpreter(const ir::Function& function, Tracer* tracer);

    /// Throws if a loop does not end.
    void run(Outside outside);

private:
    /// Returns whether it left `loop`.
    bool execute(const ir::Block& block, const ir::Inst* loop, Outside outside);
    void repeat(const ir::Inst& loop, Outside outside);
    Number evaluate(const ir::Inst& inst, Outside outside);
    void assign(const ir::Values& targets, const ir::Value* sources);

    const ir::Function& function_;
    Tracer* tracer_;
    ir::ValueMap<Number> values_;
    std::vector<std::vector<Number>> locals_;
    std::vector<Number> in_transit_;
    std::int64_t trips_ = 0;
};

}  // namespace fw::accuracy
