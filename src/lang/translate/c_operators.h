#pragma once

#include "lang/translate/builtins.h"
#include "lang/translate/operators.h"

namespace fw::lang {

/// GLSL's and C's rules, for function form.
class COperators : public Operators {
public:
    /// A generic kernel's floats, its literals among them, are as wide as its arrays'.
    COperators(const Source& source, ir::Builder& builder, const Typing& typing, bool is_generic);

    Rvalue literal(const Token& number, bool is_negated, Span span) override;
    std::optional<Rvalue> constant(const Expr& name) override;
    Rvalue unary(const Token& symbol, const Rvalue& x, Span span) override;
    Rvalue binary(const Token& symbol, const Rvalue& left, const Rvalue& right, Span span) override;
    Rvalue choose(const Rvalue& condition, Side if_true, Side if_false, Span span) override;
    std::optional<Rvalue> call(const Expr& call, Rvalues args) override;
    std::vector<std::string> function_names() const override;
    Rvalue convert(const Rvalue& x, const Type& type) override;
    Rvalue position(const Token& name, std::optional<int> axis, Span span) override;
    Rvalue random(const Expr& call, Rvalues args, ir::Term element) override;
    Rvalue input(const Token& name, Given given) override;
    DType variable_type(const Rvalue& x) const override;
    ir::Value output(const Rvalue& x, ir::Parameter& parameter) override;

    /// Converts the arguments to one type, at least `least`, and gives `compute` all the
    /// components of each, scalars repeated to the width of the vectors.
    using VectorFunction =
        FunctionRef<std::vector<ir::Term>(std::span<const std::vector<ir::Term>>)>;
    Rvalue on_vectors(Rvalues args, DType least, Span span, VectorFunction compute) const;
    /// The same, for a function of one component of each argument.
    Rvalue on_components(Rvalues args, DType least, Span span,
                         FunctionRef<ir::Term(Terms)> compute) const;

protected:
    DType real() const { return real_; }

private:
    // matrices.cpp
    Rvalue construct_matrix(const Type& type, Rvalues args, Span span) const;
    /// For `+ - * /`, where one or both are matrices.
    Rvalue matrix_arithmetic(const Token& symbol, Rvalues both, Span span) const;
    Rvalue matrix_product(Rvalues both, Span span) const;
    std::optional<Rvalue> call_on_matrices(const Expr& call, Rvalues args) const;

    /// The components, each converted.
    ir::Values parts_as(const Rvalue& x, DType type) const;
    Rvalue arithmetic(const Token& symbol, Rvalues both, Span span) const;
    Rvalue comparison(const Token& symbol, Rvalues both, Span span) const;
    Rvalue shift(const Token& symbol, const Rvalue& x, const Rvalue& count, Span span) const;
    /// `float(x)`, `vec4(v.xy, 0, 1)` and the like.
    Rvalue construct(const Type& type, Rvalues args, Span span) const;
    /// `==` and `!=` of structs, arrays and matrices.
    Rvalue equality(const Token& symbol, Rvalues both, Span span);
    void require_integer(const Token& symbol, const Rvalue& x) const;

    bool is_generic_;
    /// What a float literal is when it meets no other float.
    DType real_;
};

}  // namespace fw::lang
