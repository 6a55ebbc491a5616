#pragma once

#include <set>
#include <unordered_map>
#include "ir/term.h"
#include "lang/ast.h"
#include "lang/typing.h"

namespace fw::lang {

/// `pi`, `True` and their like.
std::optional<Scalar> named_constant(std::string_view name);

/// A formula's expressions to IR.
class FormulaTranslator {
public:
    struct Number {
        ir::Term term;
        /// The type of an output that holds it.
        DType type;
        /// Made of literals alone. As in NumPy, such numbers stay double until they meet an array.
        bool is_literal = false;
        /// The parameters that give it its shape, even if its value turns out not to need them.
        std::set<std::uint32_t> sources = {};
    };

    FormulaTranslator(const Source& source, ir::Builder& builder, const Typing& typing)
        : source_(source), b_(builder), real_(typing.real), whole_(typing.whole) {}

    std::unordered_map<std::string_view, Number> variables;

    Number translate(const Expr& expr);
    ir::Term settled(const Number& x) const { return x.is_literal ? real(x) : x.term; }

private:
    static Number plain(ir::Term term) { return {term, term.type()}; }
    ir::Term real(const Number& x) const { return x.term.to(real_); }
    ir::Term truth(const Expr& expr) { return translate(expr).term.to(DType::boolean); }
    std::optional<Scalar> constant(const Expr& expr) {
        return b_.known(translate(expr).term.value);
    }

    Number compute(const Expr& expr);
    Number literal(Scalar value);
    Number variable(const Token& name);
    ir::Term boolean(const Expr& operand, const Token& symbol);
    Number prefix(const Expr& expr);
    Number chain(const Expr& expr);
    Number arithmetic(std::string_view symbol, const Number& left, const Number& right);
    Number where(const Expr& expr);
    void adopt_type(Number& x, const Number& other);
    Number cast(const Number& x, DType type);
    Number call(const Expr& expr);
    Number position(const Expr& expr);
    Number random(const Expr& call);
    /// An input that the launch supplies, and that has a shape.
    ir::Term shaped(ir::Value input);
    [[noreturn]] void refuse_function(const Token& name) const;

    // formula_reductions.cpp
    static bool is_reduction(const Expr& call);
    Number reduce(const Expr& call);
    /// Adds a term, and returns its parameter.
    std::uint32_t add_term(const Expr& call, ir::Term value, const ir::Reduction& reduction);
    ir::Term total_of(std::uint32_t term);
    ir::Term count_of(std::uint32_t term);

    const Source& source_;
    ir::Builder& b_;
    DType real_;
    DType whole_;
    /// Of the expression that is being translated, so far.
    std::set<std::uint32_t> sources_;
};

}  // namespace fw::lang
