// What the translator leaves to a set of rules: all that happens to values.
#pragma once

#include <span>

#include "lang/translate/rvalue.h"
#include "lang/types/typing.h"

namespace fw::lang {

using Rvalues = std::span<const Rvalue>;

class Operators {
public:
    Operators(const Source& source, ir::Builder& builder, const Typing& typing)
        : source_(source), b_(builder), typing_(typing) {}
    virtual ~Operators() = default;
    Operators(const Operators&) = delete;
    Operators& operator=(const Operators&) = delete;

    virtual Rvalue literal(const Token& number, bool is_negated, Span span) = 0;
    /// `true`, `pi` and their like.
    virtual std::optional<Rvalue> constant(const Expr& name) = 0;

    virtual Rvalue unary(const Token& symbol, const Rvalue& x, Span span) = 0;
    /// Any binary operator that evaluates both sides.
    virtual Rvalue binary(const Token& symbol, const Rvalue& left, const Rvalue& right,
                          Span span) = 0;
    /// `condition ? a : b`. Each side is translated when it is asked for.
    using Side = FunctionRef<Rvalue()>;
    virtual Rvalue choose(const Rvalue& condition, Side if_true, Side if_false, Span span) = 0;

    /// A cast, a constructor or a built-in function. Nothing if there is none of that name.
    virtual std::optional<Rvalue> call(const Expr& call, Rvalues args) = 0;
    /// For the hint after a misspelling.
    virtual std::vector<std::string> function_names() const = 0;
    /// As in an assignment. The shapes must match.
    virtual Rvalue convert(const Rvalue& x, const Type& type) = 0;

    /// `index`, `index64` or `size`.
    virtual Rvalue position(const Token& name, std::optional<int> axis, Span span) = 0;
    /// `random_uniform` or `random_normal`, from the element's number.
    virtual Rvalue random(const Expr& call, Rvalues args, ir::Term element) = 0;

    // For what has no declared type.
    virtual Rvalue input(const Token& name, Given given) = 0;
    virtual DType variable_type(const Rvalue& x) const = 0;
    /// Sets the parameter's type, and gives the value to store.
    virtual ir::Value output(const Rvalue& x, ir::Parameter& parameter) = 0;

    ir::Term term(ir::Value value) const { return {&b_, value}; }
    Rvalue scalar(ir::Value value, Span span) const { return {b_.type_of(value), {value}, span}; }

    ir::Value condition(const Rvalue& x) const;
    /// The value of a constant integer. `what` names it in the error.
    std::int64_t constant_integer(const Rvalue& x, std::string_view what) const;
    /// Fails if it is void, an array or a struct.
    void require_value(const Rvalue& x) const;

protected:
    const Source& source_;
    ir::Builder& b_;
    const Typing& typing_;
};

}  // namespace fw::lang
