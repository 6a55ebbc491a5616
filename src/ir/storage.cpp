#include "ir/storage.h"

namespace fw::ir {
namespace {

/// Rounding to float and then to half can round twice. It cannot if the first step rounds toward
/// zero and sets the last bit where it was inexact.
Value to_float_rounded_to_odd(Builder& b, Value value) {
    const Value wide = b.convert(value, Type::float64);
    const Value nearest = b.convert(wide, Type::float32);
    const Value exact = b.apply(Op::abs, {wide});
    const Value rounded = b.apply(Op::abs, {b.convert(nearest, Type::float64)});
    const Value went_up = b.apply(Op::lt, {exact, rounded});
    const Value inexact = b.apply(Op::bit_or, {went_up, b.apply(Op::lt, {rounded, exact})});
    const Value truncated =
        b.apply(Op::sub, {b.bitcast(nearest, Type::uint32), b.convert(went_up, Type::uint32)});
    return b.bitcast(b.apply(Op::bit_or, {truncated, b.convert(inexact, Type::uint32)}),
                     Type::float32);
}

Value pack_half(Builder& b, Value value) {
    // An integer that is inexact as a float is far beyond the largest half.
    return b.apply(Op::pack_half,
                   {b.type_of(value) == Type::float64 ? to_float_rounded_to_odd(b, value)
                                                      : b.convert(value, Type::float32)});
}

}  // namespace

Value narrow(Builder& b, Value value, DType type) {
    if (type == promoted(type)) return b.convert(value, type);
    if (type == DType::float16) return b.apply(Op::unpack_half, {pack_half(b, value)});
    const auto number = [&](auto n) { return b.number(Type::int32, static_cast<double>(n)); };
    const Value whole = b.convert(value, Type::int32);
    if (is_float(b.type_of(value))) {
        return b.apply(Op::min, {b.apply(Op::max, {whole, number(lowest_of(type))}),
                                 number(highest_of(type))});
    }
    if (!is_signed_integer(type)) return b.apply(Op::bit_and, {whole, number(highest_of(type))});
    const Value spare_bits = number(32 - bits_of(type));
    return b.apply(Op::shr, {b.apply(Op::shl, {whole, spare_bits}), spare_bits});
}

Value from_storage(Builder& b, Value bits, DType type) {
    if (type == DType::float16) return b.apply(Op::unpack_half, {bits});
    return b.convert(bits, promoted(type));
}

Value to_storage(Builder& b, Value value, DType type) {
    if (type == DType::float16) return pack_half(b, value);
    return b.convert(narrow(b, value, type), carrier(type));
}

}  // namespace fw::ir
