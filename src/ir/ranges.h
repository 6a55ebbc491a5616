#pragma once

#include "ir/function.h"

namespace fw::ir {

/// Proves comparisons of 32-bit integers, from how they are computed and from the conditions that
/// are known to hold. A copy keeps what is known so far, and so serves as a scope.
class Ranges {
public:
    /// Its storage must be bound, since any size that is still a parameter is taken to be positive.
    explicit Ranges(const Function& function) : function_(&function) {}

    void assume(Value condition, bool holds, int depth = 0);
    /// Learns that a variable which only steps one way stays on that side of its first value.
    void enter_loop(const Inst& loop);

    bool proves(Value condition) const;
    /// Of a min or a max: the operand that it is sure to give.
    std::optional<Value> winner(const Inst& bound) const;

private:
    struct Range {
        std::int64_t low;
        std::int64_t high;
    };

    /// lower + gap <= upper
    struct Fact {
        Value lower;
        Value upper;
        int gap;
    };

    /// A value that equals another plus a constant, without wrapping.
    struct Shifted {
        Value base;
        std::int64_t by;
    };

    Range range(Value value, int depth) const;
    Range computed_range(const Inst& inst, int depth) const;
    std::optional<Shifted> as_shifted(Value value, int depth) const;
    /// The largest number that can be added to `a` for certain without passing `b`.
    std::int64_t slack(Value a, Value b, int depth) const;
    std::optional<std::int64_t> slack_of_launch(const Inst& a, const Inst& b) const;

    const Function* function_;
    std::vector<Fact> facts_;
};

}  // namespace fw::ir
