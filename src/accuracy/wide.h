// Arithmetic in a type wider than the kernel's.
#pragma once

#include <span>
#include "ir/function.h"

namespace fw::accuracy {

using Wide = long double;

/// The distance between numbers of that type near `value`.
Wide ulp_of(Wide value, DType type);
/// The nearest number of a float type.
Wide rounded_to(Wide value, DType type);
std::uint64_t bits_nearest(Wide value, DType type);
Wide widened(Scalar scalar);

/// An instruction, and the bits that it has lost.
struct Loss {
    ir::Op op = ir::Op::constant;
    std::uint32_t origin = 0;
    float bits = 0;
};

/// A float's true value, or the bits of any other.
struct Number {
    Wide real = 0;
    std::uint64_t bits = 0;
    /// If it is traced: how far a device's float could be from `real`, and the largest loss so far.
    Wide error = 0;
    Loss worst = {};

    static Number of(Scalar scalar) {
        return {is_float(scalar.type) ? widened(scalar) : 0, scalar.bits};
    }
};

/// A pure instruction, with no rounding of floats.
Number compute(const ir::Function& function, const ir::Inst& inst, std::span<const Number> args);

}  // namespace fw::accuracy
