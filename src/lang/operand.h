// The values of function form, and the rules for converting and combining them.
#pragma once

#include <span>
#include <vector>

#include "lang/builtins.h"
#include "lang/types.h"

namespace fw::lang {

struct Operand {
    Type type;
    ir::Values parts = {};
    /// Where it came from, for errors.
    Span span = {};
    /// A float made of integers and unsuffixed literals is built twice: this is the same value
    /// worked out in double, for when it meets one. Whichever goes unused is dead code.
    ir::Values as_double = {};

    bool is_flexible() const { return !as_double.empty(); }
};

class Operators {
public:
    Operators(const Source& source, ir::Builder& builder) : source_(source), b_(builder) {}

    ir::Term term(ir::Value value) const { return {&b_, value}; }
    Operand scalar(ir::Value value, Span span) const {
        return {{b_.type_of(value)}, {value}, span};
    }

    /// The components, each converted.
    ir::Values parts_as(const Operand& x, DType type) const;
    /// As in an assignment. The shapes must match.
    Operand convert(const Operand& x, const Type& type) const;
    ir::Value condition(const Operand& x) const;
    /// The value of a constant integer. `what` names it in the error.
    std::int64_t constant_integer(const Operand& x, std::string_view what) const;

    /// Converts the arguments to one type, at least `least`, and gives `compute` all the
    /// components of each, scalars repeated to the width of the vectors.
    using VectorFunction =
        FunctionRef<std::vector<ir::Term>(std::span<const std::vector<ir::Term>>)>;
    Operand on_vectors(std::span<const Operand> args, DType least, Span span,
                       VectorFunction compute) const;
    /// The same, for a function of one component of each argument.
    Operand on_components(std::span<const Operand> args, DType least, Span span,
                          FunctionRef<ir::Term(Terms)> compute) const;

    Operand unary(const Token& symbol, const Operand& x, Span span) const;
    /// Any binary operator that evaluates both sides.
    Operand binary(const Token& symbol, const Operand& left, const Operand& right, Span span) const;

    /// `float(x)`, `vec4(v.xy, 0, 1)` and the like.
    Operand construct(const Type& type, std::span<const Operand> args, Span span) const;

    /// Fails if it is void or an array.
    void require_value(const Operand& x) const;

private:
    Operand comparison(const Token& symbol, std::span<const Operand> both, Span span) const;
    Operand shift(const Token& symbol, const Operand& x, const Operand& count, Span span) const;
    void require_integer(const Token& symbol, const Operand& x) const;

    const Source& source_;
    ir::Builder& b_;
};

}  // namespace fw::lang
