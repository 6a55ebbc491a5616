#include "lang/formula_translator.h"
#include <cmath>
#include <numbers>
#include "ir/random.h"
#include "ir/storage.h"
#include "lang/builtins.h"
#include "lang/literal.h"
#include "lang/parser.h"
#include "support/text.h"

namespace fw::lang {

using ir::Op;
using ir::Term;
using Number = FormulaTranslator::Number;

std::optional<Scalar> named_constant(std::string_view name) {
    if (name == "pi") return Scalar::of(std::numbers::pi);
    if (name == "inf") return Scalar::of<double>(INFINITY);
    if (name == "nan") return Scalar::of<double>(NAN);
    if (name == "True" || name == "False") return Scalar::of(name == "True");
    return std::nullopt;
}

Number FormulaTranslator::translate(const Expr& expr) {
    b_.origin = expr.span.origin();
    std::set<std::uint32_t> outer = std::exchange(sources_, {});
    Number number = compute(expr);
    number.sources = sources_;
    sources_.merge(outer);
    return number;
}

Number FormulaTranslator::compute(const Expr& expr) {
    switch (expr.kind) {
        case Kind::number: return literal(Scalar::of(read_formula_number(source_, expr.token)));
        case Kind::name: return variable(expr.token);
        case Kind::prefix: return prefix(expr);
        case Kind::chain: return chain(expr);
        case Kind::conditional: return where(expr);
        case Kind::call: return call(expr);
        default: source_.fail(expr.span, "expected one value here");
    }
}

Number FormulaTranslator::literal(Scalar value) {
    return {{&b_, b_.constant(value)}, value.type, value.type == DType::float64};
}
Number FormulaTranslator::variable(const Token& name) {
    if (const auto entry = variables.find(name.text); entry != variables.end()) {
        sources_ = entry->second.sources;
        return entry->second;
    }
    return literal(named_constant(name.text).value_or(Scalar()));
}

Term FormulaTranslator::boolean(const Expr& operand, const Token& symbol) {
    if (is_one_of(symbol.text, "and or not")) return truth(operand);
    const Number value = translate(operand);
    if (value.type == DType::boolean) return value.term;
    source_.fail(operand.span,
                 "'{}' needs bools, and this is a number; put each comparison in parentheses, "
                 "as in (x > 0) & (y != 0)",
                 symbol.text);
}

Number FormulaTranslator::prefix(const Expr& expr) {
    if (is_one_of(expr.token.text, "~ not")) {
        return plain(~boolean(expr.operands[0], expr.token));
    }
    const Number x = translate(expr.operands[0]);
    if (x.is_literal) return {expr.token.is("-") ? -x.term : x.term, x.type, true};
    return plain(expr.token.is("-") ? -real(x) : real(x));
}

Number FormulaTranslator::chain(const Expr& expr) {
    if (is_one_of(expr.token.text, "& | and or")) {
        const Op op = is_one_of(expr.token.text, "& and") ? Op::bit_and : Op::bit_or;
        Term all = boolean(expr.operands[0], expr.token);
        for (std::size_t i = 1; i < expr.operands.size(); ++i) {
            all = apply(op, all, boolean(expr.operands[i], expr.token));
        }
        return plain(all);
    }
    Number left = translate(expr.operands[0]);
    std::optional<Term> all_hold;
    for (std::size_t i = 0; i < expr.operators.size(); ++i) {
        const Number right = translate(expr.operands[i + 1]);
        const std::string_view symbol = expr.operators[i].text;
        b_.origin = expr.operators[i].span.origin();
        if (const auto holds = compare(symbol, real(left), real(right))) {
            all_hold = all_hold ? *all_hold & *holds : *holds;
            left = right;
        } else {
            left = arithmetic(symbol, left, right);
        }
    }
    return all_hold ? plain(*all_hold) : left;
}

Number FormulaTranslator::arithmetic(std::string_view symbol, const Number& left,
                                     const Number& right) {
    const bool is_literal = left.is_literal && right.is_literal;
    const Term a = is_literal ? left.term : real(left);
    const Term b = is_literal ? right.term : real(right);
    if (is_literal && symbol == "**") {
        const auto x = b_.known(a.value);
        const auto y = b_.known(b.value);
        if (x && y) return literal(Scalar::of(std::pow(x->as_double(), y->as_double())));
    }
    const Term result = [&] {
        if (symbol == "+") return a + b;
        if (symbol == "-") return a - b;
        if (symbol == "*") return a * b;
        if (symbol == "/") return a / b;
        if (symbol == "**") return apply(Op::pow, a, b);
        return symbol == "%" ? floored_remainder({{a, b}}) : floored_quotient({{a, b}});
    }();
    if (is_literal && !b_.known(result.value)) return plain(result.to(real_));
    return {result, result.type(), is_literal};
}

Number FormulaTranslator::where(const Expr& expr) {
    const Term condition = truth(expr.operands[0]);
    Number a = translate(expr.operands[1]);
    Number b = translate(expr.operands[2]);
    adopt_type(a, b);
    adopt_type(b, a);
    if (a.type != b.type || a.is_literal || b.is_literal) {
        return plain(select(condition, real(a), real(b)));
    }
    return {select(condition, a.term, b.term), a.type};
}

/// So that `where(c, uint8(x), 0)` is a uint8.
void FormulaTranslator::adopt_type(Number& x, const Number& other) {
    const auto value = x.is_literal ? b_.known(x.term.value) : std::nullopt;
    if (value && !other.is_literal && other.type != DType::boolean && value->to(other.type)) {
        x = cast(x, other.type);
    }
}

Number FormulaTranslator::cast(const Number& x, DType type) {
    Term from = x.term;
    // An integer would wrap, so it first stops at each limit that lies within its own range.
    const auto stop_at = [&](Op op, Scalar limit) {
        const auto held = limit.to(from.type());
        if (held && limit.to(x.type)) from = apply(op, from, from.with(b_.constant(*held)));
    };
    if (is_integer(x.type) && is_integer(type) && x.type != type) {
        stop_at(Op::max, Scalar::of(lowest_of(type)));
        stop_at(Op::min, Scalar::of(highest_of(type)));
    }
    return {from.with(ir::narrow(b_, from.value, type)), type};
}

Number FormulaTranslator::call(const Expr& expr) {
    const std::string_view name = expr.token.text;
    const auto takes = [&](std::string_view names, std::size_t arity) {
        if (is_one_of(name, names)) require_arity(source_, expr, arity);
        return is_one_of(name, names);
    };
    if (is_reduction(expr)) return reduce(expr);
    if (takes("random_uniform random_normal", 2)) return random(expr);
    if (takes("where", 3)) return where(expr);
    if (takes("logical_not", 1)) return plain(~truth(expr.operands[0]));
    if (takes("logical_and logical_or logical_xor", 2)) {
        const Term a = truth(expr.operands[0]);
        const Term b = truth(expr.operands[1]);
        return plain(name == "logical_and" ? a & b : (name == "logical_or" ? a | b : a != b));
    }
    if (name == "index" || name == "size") return position(expr);
    if (const auto type = dtype_named(name)) {
        require_arity(source_, expr, 1);
        const Number x = translate(expr.operands[0]);
        b_.origin = expr.token.span.origin();
        return cast(x, *type);
    }
    const Builtin* builtin = find_builtin(source_, expr, name, Form::formula);
    if (builtin == nullptr) refuse_function(expr.token);
    std::vector<Term> args;
    for (const Expr& operand : expr.operands) args.push_back(real(translate(operand)));
    b_.origin = expr.token.span.origin();
    return plain((*builtin)(args));
}

Number FormulaTranslator::position(const Expr& expr) {
    std::optional<int> axis;
    if (!expr.operands.empty()) {
        require_arity(source_, expr, 1);
        const auto given = constant(expr.operands[0]);
        const auto whole = given ? given->to(DType::int32) : std::nullopt;
        if (!whole) source_.fail(expr.operands[0].span, "the axis must be a whole constant");
        axis = static_cast<int>(whole->as_signed());
    }
    const ir::Role role = expr.token.is("index") ? ir::Role::index : ir::Role::size;
    const ir::Value value = launch_value(b_, role, axis, DType::int64);
    return plain((role == ir::Role::index ? shaped(value) : Term{&b_, value}).to(real_));
}

Term FormulaTranslator::shaped(ir::Value input) {
    sources_.insert(b_[input].ref);
    return {&b_, input};
}

Number FormulaTranslator::random(const Expr& call) {
    const auto whole = [&](const Expr& operand) {
        const Number x = translate(operand);
        return x.term.to(x.is_literal ? DType::int64 : whole_);
    };
    const Term seed = whole(call.operands[0]);
    const Term counter = whole(call.operands[1]);
    const Term element = shaped(launch_value(b_, ir::Role::index, std::nullopt, DType::int64));
    const auto draw = call.token.is("random_normal") ? ir::random_normal : ir::random_uniform;
    return plain(draw(seed, counter, element).to(real_));
}

void FormulaTranslator::refuse_function(const Token& name) const {
    if (name.is("ln")) source_.fail(name.span, "unknown function 'ln'; did you mean 'log'?");
    if (is_one_of(name.text, "int float double")) {
        source_.fail(name.span, "unknown function '{}'; a cast names its size, as in {}(x)",
                     name.text, name.is("int") ? "int64" : "float64");
    }
    std::vector<std::string> known = builtin_names(Form::formula);
    known.insert(known.end(),
                 {"where", "index", "size", "uint8", "int32", "float32", "sum", "mean", "std",
                  "var", "argmin", "argmax", "random_uniform", "random_normal"});
    source_.fail(name.span, "unknown function '{}'{}", name.text,
                 variables.contains(name.text) ? "; a product needs its '*'"
                                               : did_you_mean(name.text, known));
}

}  // namespace fw::lang
