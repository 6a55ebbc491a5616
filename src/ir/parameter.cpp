#include "ir/parameter.h"
#include <cmath>

namespace fw::ir {

Scalar identity_of(Reduction::Kind kind, DType type) {
    if (kind == Reduction::Kind::sum) return {type, 0};
    const bool is_highest = kind != Reduction::Kind::max;
    if (is_float(type)) return *Scalar::of(is_highest ? INFINITY : -INFINITY).to(type);
    return is_highest ? Scalar{type, highest_of(type)} : *Scalar::of(lowest_of(type)).to(type);
}

}  // namespace fw::ir
