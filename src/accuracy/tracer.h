#pragma once

#include <optional>
#include "accuracy/wide.h"

namespace fw::accuracy {

/// Follows how far a device's floats could be from the truth. Each result inherits its operands'
/// errors, as the operation magnifies them, and adds its own rounding. That does not depend on
/// whether a device was lucky, nor on what it fused.
class Tracer {
public:
    explicit Tracer(bool flushes_subnormals) : flushes_subnormals_(flushes_subnormals) {}

    /// Completes what `compute` gave.
    void trace(const ir::Function& function, const ir::Inst& inst, std::span<const Number> args,
               Number& result);

    /// The first comparison or conversion to an integer that those errors could turn the other way.
    std::optional<Loss> doubt;

private:
    Wide own_error(const ir::Inst& inst, std::span<const Number> args, const Number& result) const;

    bool flushes_subnormals_;
};

/// Gives `result`, whose error is set, the larger of the loss at `place` and that of the operand
/// which brought most of its error.
void assign_loss(Loss place, DType type, const Number& operand, DType operand_type, Number& result);

}  // namespace fw::accuracy
