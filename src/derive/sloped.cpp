#include "derive/sloped.h"

#include "ir/float_parts.h"
#include "ir/storage.h"

namespace fw::derive {
namespace {

/// In two steps, since the power alone may overflow.
ir::Term scaled(ir::Term x, ir::Term exponent) {
    const ir::Term half = apply(ir::Op::floor, 0.5 * exponent);
    return x * apply(ir::Op::exp2, half) *
           apply(ir::Op::exp2, apply(ir::Op::trunc, exponent) - half);
}

}  // namespace

ir::Term binary_fraction(std::span<const ir::Term> args) {
    return apply(ir::Op::sloped, ir::binary_fraction(args),
                 scaled(args[0], -ir::binary_exponent(args).to(args[0].type())));
}

ir::Term times_power_of_two(std::span<const ir::Term> args) {
    return apply(ir::Op::sloped, ir::times_power_of_two(args), scaled(args[0], args[1]));
}

ir::Term next_after(std::span<const ir::Term> args) {
    return apply(ir::Op::sloped, ir::next_after(args), args[0]);
}

ir::Value narrow(ir::Builder& b, ir::Value value, DType type) {
    const ir::Value narrowed = ir::narrow(b, value, type);
    if (type != DType::bfloat16 || !is_float(b.type_of(value))) return narrowed;
    return b.apply(ir::Op::sloped, {narrowed, b.convert(value, b.type_of(narrowed))});
}

}  // namespace fw::derive
