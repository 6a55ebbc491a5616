#include "ir/float_parts.h"

#include <cmath>

namespace fw::ir {
namespace {

struct Format {
    explicit Format(Term x)
        : is_double(x.type() == DType::float64),
          word(is_double ? DType::uint64 : DType::uint32),
          places(is_double ? 52 : 23),
          bias(is_double ? 1023 : 127) {}

    bool is_double;
    DType word;
    int places;
    int bias;
};

/// Of |x|, in bits, so that it is right on hardware that would take a subnormal for zero.
Term magnitude(Term x) {
    return x.bits_as(Format(x).word) << 1 >> 1;
}

Term is_special(Term x) {
    return (magnitude(x) == 0) | (magnitude(x) >= magnitude(x.number(INFINITY)));
}

Term is_subnormal(Term x) {
    return (magnitude(x) >> Format(x).places) == 0;
}

/// Those of |x|, times 2^(bias - 1) if it is subnormal.
Term normal_bits(Term x) {
    const Term enlarged = (magnitude(x) | magnitude(x.number(1))).bits_as(x.type()) - 1;
    return select(is_subnormal(x), magnitude(enlarged), magnitude(x));
}

}  // namespace

Term binary_fraction(std::span<const Term> args) {
    const Term x = args[0];
    const Term mantissa = normal_bits(x) & (std::ldexp(1, Format(x).places) - 1);
    return select(is_special(x), x,
                  apply(Op::copysign, (mantissa | magnitude(x.number(0.5))).bits_as(x.type()), x));
}

Term binary_exponent(std::span<const Term> args) {
    const Term x = args[0];
    const Format format(x);
    const Term exponent = (normal_bits(x) >> format.places).to(DType::int32) - (format.bias - 1);
    return select(is_special(x), exponent.number(0),
                  select(is_subnormal(x), exponent - (format.bias - 1), exponent));
}

Term times_power_of_two(std::span<const Term> args) {
    const Term x = args[0];
    const Format format(x);
    const auto within = [](Term value, double limit) {
        return apply(Op::min, apply(Op::max, value, value.number(-limit)), value.number(limit));
    };
    const auto power = [&](Term exponent) {
        return ((exponent + format.bias).to(format.word) << format.places).bits_as(x.type());
    };
    // From a fraction, the first step is exact, so the result rounds once.
    const Term total =
        within(within(args[1], 4 * format.bias).to(DType::int32) + binary_exponent(args),
               2 * format.bias - 8);
    const Term half = total >> 1;
    return select(is_special(x), x, binary_fraction(args) * power(half) * power(total - half));
}

Term next_after(std::span<const Term> args) {
    const Term x = args[0];
    const Term y = args[1];
    const DType word = Format(x).word;
    const auto sign = [&](Term value) { return value.bits_as(word) ^ magnitude(value); };
    const Term bits = x.bits_as(word);
    const Term grows = (sign(x) == sign(y)) & (magnitude(x) < magnitude(y));
    const Term stepped = select(magnitude(x) == 0, sign(y) | 1, select(grows, bits + 1, bits - 1));
    const Term is_there = (bits == y.bits_as(word)) | ((magnitude(x) | magnitude(y)) == 0);
    const Term has_nan = apply(Op::max, magnitude(x), magnitude(y)) > magnitude(x.number(INFINITY));
    return select(has_nan, x.number(NAN),
                  select(is_there, y.bits_as(word), stepped).bits_as(x.type()));
}

}  // namespace fw::ir
