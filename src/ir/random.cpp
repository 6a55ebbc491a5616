#include "ir/random.h"
#include <numbers>

namespace fw::ir {
namespace {

/// The low and the high word of the integer as 64 bits, found without a type wider than its own.
std::array<Term, 2> words_of(Term x) {
    if (x.type() == Type::boolean) x = x.to(Type::uint32);
    return {x.to(Type::uint32), (x >> 32).to(Type::uint32)};
}

/// An element's half of a block, which it has in common with one neighbour.
struct Draw {
    Term first;
    Term second;
    Term is_odd;
};

Draw draw(Term seed, Term counter, Term element, std::uint32_t stream) {
    static_assert(elements_per_block == 4);
    const auto [element_low, element_high] = words_of(element);
    const auto [low, high] = words_of(counter);
    const PhiloxWords block{(element_low >> 2) | (element_high << 30), element_high >> 2, low,
                            (high & 0x7fffffff) | stream << 31};
    const std::array key = words_of(seed);
    const auto word = [&](int i) {
        return apply(Op::philox, block[0], block[1], block[2], block[3], key[0], key[1],
                     key[0].number(i));
    };
    const Term is_later = (element_low & 2) != 0;
    return {select(is_later, word(2), word(0)), select(is_later, word(3), word(1)),
            (element_low & 1) != 0};
}

/// The upper 24 bits, which a float holds exactly, in [0, 1).
Term fraction_of(Term word) {
    return (word >> 8).to(Type::int32).to(Type::float32) * 0x1p-24;
}

/// cos(2 pi fraction_of(word)), whose angle is folded without any rounding.
Term cosine_of(Term word) {
    const Term steps_from_zero = apply(Op::abs, (word.to(Type::int32) >> 8).to(Type::float32));
    return apply(Op::small_sin, (0x1p22 - steps_from_zero) * (std::numbers::pi * 0x1p-23));
}

}  // namespace

PhiloxWords philox(PhiloxWords counter, std::array<Term, 2> key) {
    const Term first = key[0].number(0xd2511f53);
    const Term second = key[0].number(0xcd9e8d57);
    for (int round = 0; round < 10; ++round) {
        counter = {
            apply(Op::mul_high, counter[2], second) ^ counter[1] ^ key[0], counter[2] * second,
            apply(Op::mul_high, counter[0], first) ^ counter[3] ^ key[1], counter[0] * first};
        key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
    }
    return counter;
}

Term random_uniform(Term seed, Term counter, Term element) {
    const auto [first, second, is_odd] = draw(seed, counter, element, 0);
    return fraction_of(select(is_odd, second, first));
}

// Box and Muller's method. The radius uses 31 bits, which reach 6.6 deviations.
Term random_normal(Term seed, Term counter, Term element) {
    const auto [first, second, is_odd] = draw(seed, counter, element, 1);
    const Term above_zero = ((first >> 1).to(Type::int32).to(Type::float32) + 0.5) * 0x1p-31;
    const Term radius = apply(Op::sqrt, apply(Op::abs, 2 * apply(Op::log, above_zero)));
    // A quarter turn back, the cosine is the sine.
    return radius * cosine_of(select(is_odd, second - (1 << 30), second));
}

}  // namespace fw::ir
