#include "lang/translate/integers.h"

#include <cmath>

#include "ir/storage.h"
#include "lang/translate/builtins.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;

DType unsigned_word(DType type) {
    return size_of(type) == 8 ? DType::uint64 : DType::uint32;
}

Int128 saturated(double estimate, FunctionRef<Int128()> exact) {
    if (std::abs(estimate) < static_cast<double>(largest_constant)) return exact();
    return estimate < 0 ? -largest_constant : largest_constant;
}

Int128 plus(Int128 a, Int128 b) {
    return saturated(static_cast<double>(a) + static_cast<double>(b), [&] { return a + b; });
}

Int128 times(Int128 a, Int128 b) {
    return saturated(static_cast<double>(a) * static_cast<double>(b), [&] { return a * b; });
}

Interval product_of(Interval a, Interval b) {
    return Interval::around({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low),
                             times(a.high, b.high)})
        .drawn_from(a, b);
}

/// Ends that have both saturated show only that the result is large.
bool is_constant(Interval result, Interval a, Interval b) {
    return result.is_point() &&
           (result.magnitude() < largest_constant || (a.is_point() && b.is_point()));
}

/// How many bits it needs, apart from a sign.
int width_of(Interval range) {
    int bits = 0;
    while (std::max(~range.low, range.high) >> bits != 0) ++bits;
    return bits;
}

int clamped_count(Int128 count) {
    return static_cast<int>(std::clamp<Int128>(count, 0, 126));
}

std::optional<int> exponent_of_two(Interval range) {
    if (!range.is_point() || range.low <= 0 || (range.low & (range.low - 1)) != 0)
        return std::nullopt;
    return width_of(range) - 1;
}

Int128 floored(Int128 a, Int128 b) {
    return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Wrapping moves a result by so much that a rough estimate is enough to show it.
Term has_not_wrapped(Term result, Term estimate) {
    return apply(Op::abs, estimate - result.to(estimate.type())) <
           std::ldexp(1.0, bits_of(result.type()) - 1);
}

}  // namespace

Term Integers::word(Int128 value, DType type) const {
    const auto bits = static_cast<std::uint64_t>(value);
    return {&b_, b_.constant(Scalar::load(type, &bits))};
}

DType Integers::word_for(Interval range) const {
    if (wraps_) return ir::promoted(type_);
    for (const DType type : {DType::int32, DType::uint32, type_, unsigned_word(type_)}) {
        if (range.fits(type)) return type;
    }
    return type_;
}

Integer Integers::constant(Int128 value) const {
    const Interval range{value, value};
    for (const DType type : {DType::int32, DType::int64, DType::uint64}) {
        if (range.fits(type)) return {word(value, type), range};
    }
    return {{&b_, b_.number(DType::float64, static_cast<double>(value))}, range};
}

Term Integers::wrapped_in(const Integer& x, DType type) const {
    const Term bits = x.range.is_point() ? word(x.range.low, ir::promoted(type)) : x.value;
    return x.range.fits(type) ? bits.to(ir::promoted(type))
                              : bits.with(ir::narrow(b_, bits.value, type));
}

Term Integers::held_in(const Integer& x, DType type) const {
    if (x.range.fits(type)) return wrapped_in(x, type);
    if (x.range.is_point()) return guard_(word(0, ir::promoted(type)), truth(false), type);
    const Interval all = Interval::of(type);
    Term fits = truth(true);
    if (x.range.low < all.low) fits = fits & (x.value >= word(all.low, x.value.type()));
    if (x.range.high > all.high) fits = fits & (x.value <= word(all.high, x.value.type()));
    return guard_(x.value.to(ir::promoted(type)), fits, type);
}

Term Integers::to_float(const Integer& x, DType type) const {
    if (x.range.is_point()) return {&b_, b_.number(type, static_cast<double>(x.range.low))};
    return (x.range.fits(DType::int32) ? x.value.to(DType::int32) : x.value).to(type);
}

Integer Integers::wrapped(Term result) const {
    return {result.with(ir::narrow(b_, result.value, type_)), Interval::of(type_)};
}

Integer Integers::modular(Op op, const Integer& a, const Integer& b, Interval range,
                          FunctionRef<Term(Term, Term, Term)> is_exact) const {
    range = range.drawn_from(a.range, b.range);
    if (is_constant(range, a.range, b.range) && !wraps_) return constant(range.low);
    const DType type = word_for(range);
    if (wraps_) return wrapped(apply(op, wrapped_in(a, type), wrapped_in(b, type)));
    if (range.fits(type)) return {apply(op, wrapped_in(a, type), wrapped_in(b, type)), range};
    const Term x = held_in(a, type);
    const Term y = held_in(b, type);
    const Term result = apply(op, x, y);
    return {guard_(result, is_exact(x, y, result), type), range.within(type)};
}

Integer Integers::on_values(const Integer& a, const Integer& b, Interval range,
                            FunctionRef<Term(Term, Term)> compute) const {
    range = range.drawn_from(range, a.range.hull(b.range));
    if (range.is_point() && !wraps_) return constant(range.low);
    const DType type = word_for(range.hull(a.range).hull(b.range));
    const Term result = compute(held_in(a, type), held_in(b, type));
    return wraps_ ? wrapped(result) : Integer{result, range.within(type)};
}

Integer Integers::add(const Integer& a, const Integer& b) const {
    return modular(Op::add, a, b,
                   {plus(a.range.low, b.range.low), plus(a.range.high, b.range.high)},
                   [](Term x, Term y, Term sum) { return ((x ^ sum) & (y ^ sum)) >= 0; });
}

Integer Integers::subtract(const Integer& a, const Integer& b) const {
    return modular(Op::sub, a, b,
                   {plus(a.range.low, -b.range.high), plus(a.range.high, -b.range.low)},
                   [](Term x, Term y, Term rest) { return ((x ^ y) & (x ^ rest)) >= 0; });
}

Integer Integers::multiply(const Integer& a, const Integer& b) const {
    if (a.range.is_point() && !b.range.is_point()) return multiply(b, a);
    Interval range = product_of(a.range, b.range);
    if (a.value.value == b.value.value && !b.range.is_point())
        range.low = std::max<Int128>(range.low, 0);
    return modular(Op::mul, a, b, range, [&](Term x, Term y, Term result) {
        const DType type = x.type();
        if (b.range.is_point()) {
            const Interval all = Interval::of(type);
            const Interval safe =
                Interval::around({all.low / b.range.low, all.high / b.range.low}).within(type);
            return (x >= word(safe.low, type)) & (x <= word(safe.high, type));
        }
        return has_not_wrapped(result, x.to(DType::float32) * y.to(DType::float32));
    });
}

Integer Integers::power(Integer base, Int128 exponent) const {
    std::optional<Integer> result;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2 == 1) result = result ? multiply(*result, base) : base;
        if (exponent > 1) base = multiply(base, base);
    }
    return result.value_or(constant(1));
}

Integer Integers::power(const Integer& base, const Integer& exponent) const {
    const DType type = ir::promoted(type_);
    const Term first = wrapped_in(base, type);
    const Term bits = held_in(exponent, unsigned_word(type));
    const ir::Values results = b_.loop(
        {word(1, type).value, first.value, bits.value}, {&type, 1}, [&](const ir::Values& x) {
            const Term result = first.with(x[0]);
            const Term square = first.with(x[1]);
            const Term rest = first.with(x[2]);
            b_.exit_if((rest == 0).value, {result.value});
            return ir::Values{ir::select((rest & 1) != 0, result * square, result).value,
                              (square * square).value, (rest >> 1).value};
        });
    return wrapped(first.with(results[0]));
}

Integer Integers::absolute(const Integer& x) const {
    if (x.range.is_natural()) return x;
    Integer size = maximum(x, subtract(constant(0), x));
    if (!wraps_) size.range.low = std::max<Int128>(size.range.low, 0);
    return size;
}

Integer Integers::floor_divide(const Integer& a, const Integer& b) const {
    const auto [low, high, _] = a.range;
    if (const auto shift = exponent_of_two(b.range)) return shift_right(a, constant(*shift));
    Interval range{-a.range.magnitude(), a.range.magnitude()};
    if (b.range.is_natural()) range = Interval::around({low, high, 0});
    if (b.range.is_point())
        range = Interval::around({floored(low, b.range.low), floored(high, b.range.low)});
    return on_values(a, b, range, [&](Term x, Term y) {
        if (a.range.is_natural() && b.range.is_natural()) return x / y;
        const Term quotient = x / y - has_other_sign(apply(Op::rem, x, y), y).to(x.type());
        if (wraps_ || range.fits(x.type()) || !b.range.contains(-1)) return quotient;
        return guard_(quotient, (x != word(lowest_of(x.type()), x.type())) | (y != -1), x.type());
    });
}

Integer Integers::modulo(const Integer& a, const Integer& b) const {
    const auto [low, high, _] = b.range;
    if (a.range.is_point() && b.range.is_point())
        return constant(low == 0 ? 0 : a.range.low - floored(a.range.low, low) * low);
    if (exponent_of_two(b.range)) return bitwise(Op::bit_and, a, constant(low - 1));
    const Interval range{std::min<Int128>(low + 1, 0), std::max<Int128>(high - 1, 0)};
    return on_values(a, b, range, [&](Term x, Term y) {
        const Term rest = apply(Op::rem, x, y);
        if (a.range.is_natural() && b.range.is_natural()) return rest;
        return ir::select(has_other_sign(rest, y), rest + y, rest);
    });
}

Integer Integers::truncated_remainder(const Integer& a, const Integer& b) const {
    if (a.range.is_point() && b.range.is_point())
        return constant(b.range.low == 0 ? 0 : a.range.low % b.range.low);
    return on_values(a, b, a.range.hull({0, 0}),
                     [](Term x, Term y) { return apply(Op::rem, x, y); });
}

Integer Integers::bitwise(Op op, const Integer& a, const Integer& b) const {
    const Interval both = a.range.hull(b.range);
    const Int128 mask = (Int128{1} << std::min(width_of(both), 126)) - 1;
    Interval range{both.is_natural() ? 0 : ~mask, mask};
    for (const Interval side : {a.range, b.range}) {
        if (op == Op::bit_and && side.is_natural()) range = {0, std::min(range.high, side.high)};
    }
    if (a.range.is_point() && b.range.is_point()) {
        const Int128 x = a.range.low;
        const Int128 y = b.range.low;
        range.low = range.high = op == Op::bit_and ? x & y : (op == Op::bit_or ? x | y : x ^ y);
    }
    return modular(op, a, b, range, [&](Term, Term, Term) { return truth(true); });
}

Term Integers::count_for(const Integer& count, DType type) const {
    if (!count.range.is_point()) return shift_count(count.value, type);
    return word(count.range.is_natural() ? std::min<Int128>(count.range.low, 64) : 64, type);
}

Integer Integers::shift_left(const Integer& x, const Integer& count) const {
    const auto scale = [](Int128 n) { return n < 0 ? 0 : Int128{1} << clamped_count(n); };
    const Interval range = product_of(
        x.range, {scale(count.range.low), scale(count.range.high), count.range.is_presumed});
    if (is_constant(range, x.range, count.range) && !wraps_) return constant(range.low);
    const DType type = word_for(range);
    const Term n = count_for(count, type);
    if (wraps_) return wrapped(wrapped_in(x, type) << n);
    if (range.fits(type)) return {wrapped_in(x, type) << n, range};
    const Term before = held_in(x, type);
    const Term after = before << n;
    return {guard_(after, ((after >> n) == before) | is_less(count, constant(0)), type),
            range.within(type)};
}

Integer Integers::shift_right(const Integer& x, const Integer& count) const {
    const auto [low, high, _] = x.range;
    const int least = count.range.high < 0 ? 126 : clamped_count(count.range.low);
    const int furthest = count.range.low < 0 ? 126 : clamped_count(count.range.high);
    const Interval range =
        Interval::around({low >> least, low >> furthest, high >> least, high >> furthest})
            .drawn_from(x.range, count.range);
    return on_values(x, x, range,
                     [&](Term bits, Term) { return bits >> count_for(count, bits.type()); });
}

Integer Integers::minimum(const Integer& a, const Integer& b) const {
    if (a.range.high <= b.range.low && !b.range.is_presumed) return a;
    if (b.range.high <= a.range.low && !a.range.is_presumed) return b;
    return on_values(a, b,
                     {std::min(a.range.low, b.range.low), std::min(a.range.high, b.range.high)},
                     [](Term x, Term y) { return apply(Op::min, x, y); });
}

Integer Integers::maximum(const Integer& a, const Integer& b) const {
    if (a.range.low >= b.range.high && !b.range.is_presumed) return a;
    if (b.range.low >= a.range.high && !a.range.is_presumed) return b;
    const Interval range{std::max(a.range.low, b.range.low), std::max(a.range.high, b.range.high)};
    return on_values(a, b, range, [](Term x, Term y) { return apply(Op::max, x, y); });
}

Integer Integers::select(Term condition, const Integer& a, const Integer& b) const {
    const Interval range = a.range.hull(b.range);
    const DType type = word_for(range);
    // Only the side that is taken has to fit.
    const auto side = [&](const Integer& x, Term is_taken) {
        const auto guard = [&](Term value, Term fits, DType held) {
            return guard_(value, fits | ~is_taken, held);
        };
        return Integers(b_, type_, wraps_, guard).held_in(x, type);
    };
    return {ir::select(condition, side(a, condition), side(b, ~condition)), range.within(type)};
}

Term Integers::compare_words(Op op, const Integer& a, const Integer& b) const {
    const Interval both = a.range.hull(b.range);
    const DType type = word_for(both);
    if (both.fits(type)) return apply(op, wrapped_in(a, type), wrapped_in(b, type));
    // One side may be negative, and the other beyond any signed word.
    const auto bits = [&](const Integer& x) {
        const DType plain = unsigned_word(type);
        return held_in(x, x.range.is_natural() ? plain : type).to(plain);
    };
    const auto is_negative = [&](const Integer& x) {
        return x.range.is_natural() ? truth(false) : bits(x).to(type) < 0;
    };
    const Term has_one_sign = is_negative(a) == is_negative(b);
    return ir::select(has_one_sign, apply(op, bits(a), bits(b)),
                      op == Op::lt ? is_negative(a) : truth(false));
}

Term Integers::concluded(bool answer, const Integer& a, const Integer& b) const {
    Term holds = truth(true);
    for (const Integer* x : {&a, &b}) {
        const DType type = x->value.type();
        // Always true, but it uses the value.
        if (x->range.is_presumed) holds = holds & (x->value >= word(lowest_of(type), type));
    }
    return answer ? holds : ~holds;
}

Term Integers::is_less(const Integer& a, const Integer& b) const {
    if (a.range.high < b.range.low) return concluded(true, a, b);
    if (a.range.low >= b.range.high) return concluded(false, a, b);
    return compare_words(Op::lt, a, b);
}

Term Integers::is_equal(const Integer& a, const Integer& b) const {
    if (a.range.high < b.range.low || b.range.high < a.range.low) return concluded(false, a, b);
    return a.range.hull(b.range).is_point() ? truth(true) : compare_words(Op::eq, a, b);
}

Term Integers::compare(std::string_view symbol, const Integer& a, const Integer& b) const {
    if (symbol == "==") return is_equal(a, b);
    if (symbol == "!=") return ~is_equal(a, b);
    if (symbol == "<") return is_less(a, b);
    if (symbol == ">") return is_less(b, a);
    return symbol == "<=" ? ~is_less(b, a) : ~is_less(a, b);
}

// A wide term is cut into limbs, each short enough that its own sum cannot wrap.
Integer Integers::sum(const Integer& x, int count_bits, FunctionRef<Term(Term)> total_of) const {
    const DType type = ir::promoted(type_);
    if (wraps_) return wrapped(total_of(wrapped_in(x, type)));
    const Interval range = product_of(x.range, {0, (Int128{1} << count_bits) - 1});
    const int limb_bits = bits_of(type) - 1 - count_bits;
    const Term term = held_in(x, type);
    if (range.fits(type)) return {total_of(term), range};

    const int bits = width_of(x.range.within(type));
    Term total = word(0, type);
    Term carry = total;
    int shift = 0;
    for (; shift + limb_bits < bits; shift += limb_bits) {
        const Term limb = total_of((term >> shift) & word((Int128{1} << limb_bits) - 1, type));
        total = total + (limb << shift);
        carry = (limb + carry) >> limb_bits;
    }
    const Term top = total_of(term >> shift);
    total = total + (top << shift);
    return {guard_(total, (total >> shift) == top + carry, type), range.within(type)};
}

Integer Integers::checked_total(const Integer& x, FunctionRef<Term(Term)> total_of) const {
    if (wraps_) return sum(x, 0, total_of);
    const Term term = held_in(x, type_);
    const Term total = total_of(term);
    return {guard_(total, has_not_wrapped(total, total_of(term.to(DType::float32))), type_),
            Interval{-largest_constant, largest_constant}.within(type_)};
}

}  // namespace fw::lang
