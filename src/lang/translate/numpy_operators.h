#pragma once

#include "lang/translate/builtins.h"
#include "lang/translate/integers.h"
#include "lang/translate/operators.h"
#include "lang/types/promotion.h"

namespace fw::lang {

/// Python's operators and NumPy's functions, on scalars, with the types of a promotion table.
class NumpyOperators final : public Operators {
public:
    /// With `may_fold`, the host's own library computes functions of constants.
    NumpyOperators(const Source& source, ir::Builder& builder, const Typing& typing,
                   const Promotion& promotion, bool may_fold)
        : Operators(source, builder, typing), promotion_(promotion), may_fold_(may_fold) {}

    Operand literal(const Token& number, bool is_negated, Span span) override;
    std::optional<Operand> constant(const Expr& name) override;
    Operand unary(const Token& symbol, const Operand& x, Span span) override;
    Operand binary(const Token& symbol, const Operand& left, const Operand& right,
                   Span span) override;
    Operand choose(const Operand& condition, Side if_true, Side if_false, Span span) override;
    std::optional<Operand> call(const Expr& call, Operands args) override;
    std::vector<std::string> function_names() const override;
    Operand convert(const Operand& x, const Type& type) override;
    Operand position(const Token& name, std::optional<int> axis, Span span) override;
    Operand random(const Expr& call, Operands args, ir::Term element) override;
    Operand input(const Token& name, Given given) override;
    DType variable_type(const Operand& x) const override;
    ir::Value output(const Operand& x, ir::Parameter& parameter) override;

    /// What a reduction needs of the launch. reductions.cpp has both sides.
    class Reducing;
    /// `sum`, `mean`, `argmax` and their like. `operand` is translated once, outside any `where`.
    Operand reduce(const Token& name, Side operand, int ddof, Reducing& reducing);

private:
    using Strength = Operand::Strength;
    using Origin = Operand::Origin;
    using IntegerFunction = FunctionRef<Integer(const Integers&, std::span<const Integer>)>;
    using FloatFunction = FunctionRef<Addend(std::span<const Addend>)>;

    /// The type of a result, which its operands decide.
    struct Result {
        DType dtype;
        Strength strength;
        Span span;
    };

    // numpy_operators.cpp: types, and conversions between them.
    Result result_of(Operation operation, Operands args, Span span) const;
    /// The float in which such a result is computed.
    DType float_type(const Result& result) const;
    ir::Term as_float(const Operand& x, DType type);
    Integer as_integer(const Operand& x) const;
    /// Whether Options::dtype holds an integer exactly. It will mostly end up in that float, so its
    /// arithmetic may as well be done there.
    bool is_exact_in_dtype(const Operand& x) const;
    Operand from_integer(const Integer& x, const Result& result) const;
    Operand from_float(const Addend& x, const Result& result) const;
    Operand weak_constant(Scalar value, Span span) const;
    Operand cast(const Operand& x, DType type, Span span);
    /// Calls `use` with the arithmetic of such a result. `is_exact` overrides any wrapping.
    void with_integers(const Result& result, bool is_exact, FunctionRef<void(const Integers&)> use);
    Operand on_integers(Operands args, const Result& result, IntegerFunction compute);
    Operand on_floats(Operands args, const Result& result, FloatFunction compute);
    /// Gives a result that is one of its operands their own type, in an output.
    void keep_origin(Operand& result, Operands args, Origin most) const;

    // numpy_functions.cpp
    std::optional<Operand> apply_function(const Token& name, Operands args, Span span);
    Operand comparison(const Token& symbol, Operands both, Span span);
    Operand power(Operands both, Span span);
    Operand logical(std::string_view name, Operands args, Span span);
    void require_bits(const Token& name, Operands args) const;

    // reductions.cpp
    Operand sum(const Operand& x, Reducing& reducing);
    Operand mean(const Operand& x, Reducing& reducing, bool is_for_terms, int ddof);
    Operand extreme(const Operand& x, const Token& name, Reducing& reducing);

    const Promotion& promotion_;
    bool may_fold_;
    /// Inside one side of a `where`, whether an element takes it. The others cannot overflow.
    std::optional<ir::Term> is_taken_;
};

}  // namespace fw::lang
