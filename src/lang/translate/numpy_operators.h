#pragma once

#include "graph/combiner.h"
#include "lang/translate/builtins.h"
#include "lang/translate/complex_math.h"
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

    /// What a reduction needs of the graph. reductions.cpp has both sides.
    class Reducing;
    /// `sum`, `mean`, `argmax` and their like.
    Rvalue reduce(const Token& name, const Rvalue& x, int ddof, Reducing& reducing);

    /// Translates what every element computes, whichever side of a `where` it is on.
    Rvalue unconditionally(Side translate);
    /// Both in the type of their product, if that is a float.
    std::array<Rvalue, 2> as_factors(const Rvalue& left, const Rvalue& right, Span span);

    static bool has_complex(Rvalues args);
    /// Of two floats that have one type and one strength.
    static Rvalue complex_of(const Rvalue& real, const Rvalue& imag, Span span);
    /// 0 for the real part, and 1 for the imaginary one, of any number.
    Rvalue part_of(const Rvalue& x, std::size_t part);

    /// The type, strength and range of a variable that has held both numbers. It has no value.
    Rvalue either(const Rvalue& a, const Rvalue& b) const;
    /// The type of the local that holds such a variable.
    DType word_for(const Rvalue& variable) const;
    Interval range_of(const Rvalue& x) const;
    /// Python's int(x), which fails the run if there is none.
    Rvalue truncated(const Rvalue& x, Span span);
    /// The int32 nearest to an integer, if that needs no wider one. It is enough for an index.
    std::optional<ir::Term> saturated(const Rvalue& x);

private:
    using Strength = Rvalue::Strength;
    using Origin = Rvalue::Origin;
    using IntegerFunction = FunctionRef<Integer(const Integers&, std::span<const Integer>)>;
    using FloatFunction = FunctionRef<Addend(std::span<const Addend>)>;

    /// The type of a result, which its operands decide.
    struct Result {
        DType dtype;
        Strength strength;
        Span span;
    };

    // numpy_operators.cpp: types, and conversions between them.
    Result result_of(Operation operation, Rvalues args, Span span) const;
    /// The float in which such a result is computed.
    DType float_type(const Result& result) const;
    ir::Term as_float(const Rvalue& x, DType type);
    Integer as_integer(const Rvalue& x) const;
    /// Whether Options::dtype holds an integer exactly. It will mostly end up in that float, so its
    /// arithmetic may as well be done there.
    bool is_exact_in_dtype(const Rvalue& x) const;
    Rvalue from_integer(const Integer& x, const Result& result) const;
    Rvalue from_float(const Addend& x, const Result& result) const;
    Rvalue weak_constant(Scalar value, Span span) const;
    Rvalue cast(const Rvalue& x, DType type, Span span);
    /// Calls `use` with the arithmetic of such a result. `is_exact` overrides any wrapping.
    void with_integers(const Result& result, bool is_exact, FunctionRef<void(const Integers&)> use);
    Rvalue on_integers(Rvalues args, const Result& result, IntegerFunction compute);
    Rvalue on_floats(Rvalues args, const Result& result, FloatFunction compute);
    /// Gives a result that is one of its operands their own type, in an output.
    void keep_origin(Rvalue& result, Rvalues args, Origin most) const;

    // numpy_functions.cpp
    std::optional<Rvalue> apply_function(const Token& name, Rvalues args, Span span);
    Rvalue comparison(const Token& symbol, Rvalues both, Span span);
    Rvalue power(Rvalues both, Span span);
    Rvalue logical(std::string_view name, Rvalues args, Span span);
    void require_bits(const Token& name, Rvalues args) const;

    // complex.cpp
    using ComplexOperation = FunctionRef<Complex(std::span<const Complex>)>;
    Rvalue on_complex(Rvalues args, Span span, ComplexOperation compute);
    Rvalue complex_binary(const Token& symbol, Rvalues both, Span span);
    std::optional<Rvalue> make_complex(const Expr& call, Rvalues args);
    /// Nothing unless the function or an argument has to do with complex numbers.
    std::optional<Rvalue> call_complex(const Expr& call, Rvalues args);

    // reductions.cpp
    /// A sum or a product.
    Rvalue accumulate(graph::Combiner::Kind kind, const Rvalue& x, Reducing& reducing);
    Rvalue mean(const Rvalue& x, Reducing& reducing, bool is_for_terms, int ddof);
    Rvalue extreme(const Rvalue& x, const Token& name, Reducing& reducing);

    const Promotion& promotion_;
    bool may_fold_;
    /// Inside one side of a `where`, whether an element takes it. The others cannot overflow.
    std::optional<ir::Term> is_taken_;
};

}  // namespace fw::lang
