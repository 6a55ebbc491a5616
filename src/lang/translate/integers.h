// Python's integers in machine words. Each value knows its range, so an operation is only as wide
// as it must be, and is checked only if it could overflow.
#pragma once

#include <string_view>

#include "ir/term.h"
#include "lang/types/interval.h"

namespace fw::lang {

struct Integer {
    /// A bool or any integer that holds the range. If that is a single value, it is not looked at.
    ir::Term value;
    Interval range;
};

/// Constants are exact up to this, and beyond it only known to be as large.
constexpr Int128 largest_constant = Int128{1} << 126;

class Integers {
public:
    /// Gives the value, and fails the run unless `fits`. The type is what it has to fit.
    using Guard = FunctionRef<ir::Term(ir::Term value, ir::Term fits, DType type)>;

    /// Exact, in words no wider than `widest`, which is signed.
    static Integers exact(ir::Builder& builder, DType widest, Guard guard) {
        return {builder, widest, false, guard};
    }
    static Integers wrapping(ir::Builder& builder, DType type, Guard guard) {
        return {builder, type, true, guard};
    }

    Integer constant(Int128 value) const;
    /// As a value of `promoted(type)`, checked if it may not fit.
    ir::Term held_in(const Integer& x, DType type) const;
    /// Its low bits, in the same.
    ir::Term wrapped_in(const Integer& x, DType type) const;
    /// In the narrowest word that holds it.
    ir::Term narrowest(const Integer& x) const { return held_in(x, word_for(x.range)); }
    ir::Term to_float(const Integer& x, DType type) const;

    Integer add(const Integer& a, const Integer& b) const;
    Integer subtract(const Integer& a, const Integer& b) const;
    Integer multiply(const Integer& a, const Integer& b) const;
    Integer power(Integer base, Int128 exponent) const;
    /// Only for wrapping integers. A negative exponent fails the run.
    Integer power(const Integer& base, const Integer& exponent) const;
    Integer absolute(const Integer& x) const;
    /// All three give 0 for a divisor of 0.
    Integer floor_divide(const Integer& a, const Integer& b) const;
    Integer modulo(const Integer& a, const Integer& b) const;
    Integer truncated_remainder(const Integer& a, const Integer& b) const;

    /// For bit_and, bit_or and bit_xor.
    Integer bitwise(ir::Op op, const Integer& a, const Integer& b) const;
    /// As in NumPy, a negative count shifts every bit out.
    Integer shift_left(const Integer& x, const Integer& count) const;
    Integer shift_right(const Integer& x, const Integer& count) const;

    Integer minimum(const Integer& a, const Integer& b) const;
    Integer maximum(const Integer& a, const Integer& b) const;
    Integer select(ir::Term condition, const Integer& a, const Integer& b) const;
    /// For `< <= > >= == !=`.
    ir::Term compare(std::string_view symbol, const Integer& a, const Integer& b) const;

    /// Of up to 2^`count_bits` terms. `total_of` adds up a word of each, and may wrap.
    Integer sum(const Integer& x, int count_bits, FunctionRef<ir::Term(ir::Term)> total_of) const;
    /// For a product, or words with no room for a count: the same in floats shows whether it has
    /// wrapped.
    Integer checked_total(const Integer& x, FunctionRef<ir::Term(ir::Term)> total_of) const;

private:
    Integers(ir::Builder& builder, DType type, bool wraps, Guard guard)
        : b_(builder), type_(type), wraps_(wraps), guard_(guard) {}

    /// The widest, if none holds it.
    DType word_for(Interval range) const;
    ir::Term word(Int128 value, DType type) const;
    Integer wrapped(ir::Term result) const;
    /// For an operation whose low bits depend only on those of its operands.
    Integer modular(ir::Op op, const Integer& a, const Integer& b, Interval range,
                    FunctionRef<ir::Term(ir::Term, ir::Term, ir::Term result)> is_exact) const;
    /// For one that needs its operands whole.
    Integer on_values(const Integer& a, const Integer& b, Interval range,
                      FunctionRef<ir::Term(ir::Term, ir::Term)> compute) const;
    ir::Term count_for(const Integer& count, DType type) const;
    /// The answer that their ranges give to a comparison.
    ir::Term concluded(bool answer, const Integer& a, const Integer& b) const;
    ir::Term is_less(const Integer& a, const Integer& b) const;
    ir::Term is_equal(const Integer& a, const Integer& b) const;
    ir::Term compare_words(ir::Op op, const Integer& a, const Integer& b) const;
    ir::Term truth(bool value) const { return {&b_, b_.boolean(value)}; }

    ir::Builder& b_;
    DType type_;
    bool wraps_;
    Guard guard_;
};

}  // namespace fw::lang
