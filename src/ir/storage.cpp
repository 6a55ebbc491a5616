#include "ir/storage.h"

#include "ir/term.h"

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

Value pack_bfloat(Builder& b, Value value) {
    const bool is_double = b.type_of(value) == Type::float64;
    const Term bits =
        Term{&b, is_double ? to_float_rounded_to_odd(b, value) : b.convert(value, Type::float32)}
            .bits_as(Type::uint32);
    const Term rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    return select((bits & 0x7fffffff) > 0x7f800000, bits.number(0x7fc0), rounded).value;
}

/// A float holds the limits of a short integer, so clamping first is cheaper than guarding the
/// conversion.
Value saturate(Term x, DType type) {
    const Term low = x.number(static_cast<double>(lowest_of(type)));
    const Term high = x.number(static_cast<double>(highest_of(type)));
    if (is_signed_integer(type)) x = select(apply(Op::eq, x, x), x, x.number(0));
    x = select(low < x, x, low);
    x = select(x < high, x, high);
    const FlagScope within_range(*x.builder, {.unchecked = true});
    return x.to(Type::int32).value;
}

}  // namespace

Value narrow(Builder& b, Value value, DType type) {
    if (type == promoted(type)) return b.convert(value, type);
    if (is_float(type)) return from_storage(b, to_storage(b, value, type), type);
    const auto number = [&](auto n) { return b.number(Type::int32, static_cast<double>(n)); };
    if (is_float(b.type_of(value))) {
        // These change nothing, but show the range to later passes.
        return b.apply(Op::min,
                       {b.apply(Op::max, {saturate({&b, value}, type), number(lowest_of(type))}),
                        number(highest_of(type))});
    }
    const Value whole = b.convert(value, Type::int32);
    if (!is_signed_integer(type)) return b.apply(Op::bit_and, {whole, number(highest_of(type))});
    const Value spare_bits = number(32 - bits_of(type));
    return b.apply(Op::shr, {b.apply(Op::shl, {whole, spare_bits}), spare_bits});
}

Value from_storage(Builder& b, Value bits, DType type) {
    if (type == DType::float16) return b.apply(Op::unpack_half, {bits});
    if (type == DType::bfloat16) return (Term{&b, bits} << 16).bits_as(Type::float32).value;
    return b.convert(bits, promoted(type));
}

Value to_storage(Builder& b, Value value, DType type) {
    if (type == DType::float16) return pack_half(b, value);
    if (type == DType::bfloat16) return pack_bfloat(b, value);
    return b.convert(narrow(b, value, type), carrier(type));
}

}  // namespace fw::ir
