#pragma once

#include "lang/translate/c_operators.h"
#include "lang/translate/numpy_operators.h"

namespace fw::lang {

/// C's rules for a kernel that declares no types. What C lacks, complex numbers and reductions, is
/// a formula's, in the kernel's one type of float.
class LambdaOperators final : public COperators {
public:
    LambdaOperators(const Source& source, ir::Builder& builder, const Typing& typing,
                    bool may_fold);

    Rvalue unary(const Token& symbol, const Rvalue& x, Span span) override;
    Rvalue binary(const Token& symbol, const Rvalue& left, const Rvalue& right, Span span) override;
    std::optional<Rvalue> call(const Expr& call, Rvalues args) override;
    Rvalue convert(const Rvalue& x, const Type& type) override;
    DType variable_type(const Rvalue& x) const override;

    NumpyOperators& numpy() { return numpy_; }
    Rvalue to_numpy(const Rvalue& x);
    Rvalue from_numpy(const Rvalue& x);

private:
    const Typing in_one_float_;
    NumpyOperators numpy_;
};

}  // namespace fw::lang
