#pragma once

#include "lang/translate/builtins.h"
#include "lang/translate/operators.h"

namespace fw::lang {

/// GLSL's and C's rules, for function form and lambdas.
class COperators final : public Operators {
public:
    /// A generic kernel's floats, its literals among them, are as wide as its arrays'.
    COperators(const Source& source, ir::Builder& builder, const Typing& typing, bool is_generic);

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

    /// Converts the arguments to one type, at least `least`, and gives `compute` all the
    /// components of each, scalars repeated to the width of the vectors.
    using VectorFunction =
        FunctionRef<std::vector<ir::Term>(std::span<const std::vector<ir::Term>>)>;
    Operand on_vectors(Operands args, DType least, Span span, VectorFunction compute) const;
    /// The same, for a function of one component of each argument.
    Operand on_components(Operands args, DType least, Span span,
                          FunctionRef<ir::Term(Terms)> compute) const;

private:
    /// The components, each converted.
    ir::Values parts_as(const Operand& x, DType type) const;
    Operand arithmetic(const Token& symbol, Operands both, Span span) const;
    Operand comparison(const Token& symbol, Operands both, Span span) const;
    Operand shift(const Token& symbol, const Operand& x, const Operand& count, Span span) const;
    /// `float(x)`, `vec4(v.xy, 0, 1)` and the like.
    Operand construct(const Type& type, Operands args, Span span) const;
    void require_integer(const Token& symbol, const Operand& x) const;

    bool is_generic_;
    /// What a float literal is when it meets no other float.
    DType real_;
};

}  // namespace fw::lang
