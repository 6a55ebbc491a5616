#include "lang/formula.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>
#include <utility>

#include "ir/storage.h"
#include "lang/builtins.h"
#include "lang/literal.h"
#include "lang/parser.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;
using Kind = Expr::Kind;

std::optional<Scalar> named_constant(std::string_view name) {
    if (name == "pi") return Scalar::of(std::numbers::pi);
    if (name == "inf") return Scalar::of<double>(INFINITY);
    if (name == "nan") return Scalar::of<double>(NAN);
    if (name == "True" || name == "False") return Scalar::of(name == "True");
    return std::nullopt;
}

std::string_view target_of(const Equation& equation) {
    return equation.target ? equation.target->text : "result";
}

/// Sorts a formula's names into inputs and outputs.
class NameFinder {
public:
    std::vector<std::string> inputs;
    std::vector<bool> needs_bool;
    std::vector<std::string> outputs;

    void add(const Equation& equation) {
        for (const Token& argument : equation.arguments) read(argument.text, false);
        visit(equation.value, false);
        const std::string_view target = target_of(equation);
        Name& name = names_[target];
        if (!name.is_assigned && !target.starts_with('_')) outputs.emplace_back(target);
        name = {true, input_copied_by(equation.value)};
    }

private:
    struct Name {
        bool is_assigned = false;
        std::optional<std::size_t> input;  ///< The one whose value it holds.
    };

    std::optional<std::size_t> input_copied_by(const Expr& value) const {
        const auto name = value.kind == Kind::name ? names_.find(value.token.text) : names_.end();
        return name != names_.end() ? name->second.input : std::nullopt;
    }

    void visit(const Expr& expr, bool as_bool) {
        if (expr.kind == Kind::name && !named_constant(expr.token.text)) {
            read(expr.token.text, as_bool);
        }
        for (const Expr& operand : expr.operands)
            visit(operand, is_one_of(expr.token.text, "& | ~"));
    }

    void read(std::string_view name, bool as_bool) {
        const auto [entry, is_new] = names_.try_emplace(name, Name{false, inputs.size()});
        if (is_new) {
            inputs.emplace_back(name);
            needs_bool.push_back(false);
        }
        if (const auto input = entry->second.input; input && as_bool) needs_bool[*input] = true;
    }

    std::unordered_map<std::string_view, Name> names_;
};

struct Number {
    Term term;
    /// The type of an output that holds it.
    DType type;
    /// Made of literals alone. As in NumPy, such numbers stay double until they meet an array.
    bool is_literal = false;
};

class FormulaTranslator {
public:
    FormulaTranslator(const Source& source, ir::Builder& builder, DType real)
        : source_(source), b_(builder), real_(real) {}

    std::unordered_map<std::string_view, Number> variables;

    Number translate(const Expr& expr) {
        b_.line = source_.line_of(expr.span);
        switch (expr.kind) {
            case Kind::number: return literal(Scalar::of(read_formula_number(source_, expr.token)));
            case Kind::name: return variable(expr.token);
            case Kind::prefix: return prefix(expr);
            case Kind::chain: return chain(expr);
            case Kind::conditional: return where(expr);
            default: return call(expr);
        }
    }

    Number settled(const Number& x) const { return x.is_literal ? plain(real(x)) : x; }

private:
    Number literal(Scalar value) {
        return {{&b_, b_.constant(value)}, value.type, value.type == DType::float64};
    }
    static Number plain(Term term) { return {term, term.type()}; }
    Term real(const Number& x) const { return x.term.to(real_); }
    Term truth(const Expr& expr) { return translate(expr).term.to(DType::boolean); }

    Number variable(const Token& name) {
        if (const auto entry = variables.find(name.text); entry != variables.end()) {
            return entry->second;
        }
        return literal(named_constant(name.text).value_or(Scalar()));
    }

    Term boolean(const Expr& operand, const Token& symbol) {
        if (is_one_of(symbol.text, "and or not")) return truth(operand);
        const Number value = translate(operand);
        if (value.type == DType::boolean) return value.term;
        source_.fail(operand.span,
                     "'{}' needs bools, and this is a number; put each comparison in parentheses, "
                     "as in (x > 0) & (y != 0)",
                     symbol.text);
    }

    Number prefix(const Expr& expr) {
        if (is_one_of(expr.token.text, "~ not")) {
            return plain(~boolean(expr.operands[0], expr.token));
        }
        const Number x = translate(expr.operands[0]);
        if (x.is_literal) return {expr.token.is("-") ? -x.term : x.term, x.type, true};
        return plain(expr.token.is("-") ? -real(x) : real(x));
    }

    Number chain(const Expr& expr) {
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
            if (const auto holds = compare(symbol, real(left), real(right))) {
                all_hold = all_hold ? *all_hold & *holds : *holds;
                left = right;
            } else {
                left = arithmetic(symbol, left, right);
            }
        }
        return all_hold ? plain(*all_hold) : left;
    }

    Number arithmetic(std::string_view symbol, const Number& left, const Number& right) {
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

    Number where(const Expr& expr) {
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
    void adopt_type(Number& x, const Number& other) {
        const auto value = x.is_literal ? b_.known(x.term.value) : std::nullopt;
        if (value && !other.is_literal && other.type != DType::boolean && value->to(other.type)) {
            x = cast(x, other.type);
        }
    }

    Number cast(const Number& x, DType type) {
        // Integers would wrap, so they go through a float that holds them.
        const bool may_wrap = is_integer(x.term.type()) && is_integer(type) && x.type != type;
        const Term from =
            may_wrap ? x.term.to(size_of(type) <= 2 ? DType::float32 : DType::float64) : x.term;
        return {from.with(ir::narrow(b_, from.value, type)), type};
    }

    Number call(const Expr& expr) {
        const std::string_view name = expr.token.text;
        const auto takes = [&](std::string_view names, std::size_t arity) {
            if (is_one_of(name, names)) require_arity(source_, expr, arity);
            return is_one_of(name, names);
        };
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
            return cast(translate(expr.operands[0]), *type);
        }
        const Builtin* builtin = find_builtin(source_, expr, name, Form::formula);
        if (builtin == nullptr) refuse_function(expr.token);
        std::vector<Term> args;
        for (const Expr& operand : expr.operands) args.push_back(real(translate(operand)));
        return plain((*builtin)(args));
    }

    Number position(const Expr& expr) {
        std::optional<int> axis;
        if (!expr.operands.empty()) {
            require_arity(source_, expr, 1);
            const auto given = b_.known(translate(expr.operands[0]).term.value);
            const auto whole = given ? given->to(DType::int32) : std::nullopt;
            if (!whole) source_.fail(expr.operands[0].span, "the axis must be a whole constant");
            axis = static_cast<int>(whole->as_signed());
        }
        const ir::Role role = expr.token.is("index") ? ir::Role::index : ir::Role::size;
        return plain(Term{&b_, launch_value(b_, role, axis, DType::int64)}.to(real_));
    }

    [[noreturn]] void refuse_function(const Token& name) const {
        if (name.is("ln")) source_.fail(name.span, "unknown function 'ln'; did you mean 'log'?");
        if (is_one_of(name.text, "int float double")) {
            source_.fail(name.span, "unknown function '{}'; a cast names its size, as in {}(x)",
                         name.text, name.is("int") ? "int64" : "float64");
        }
        std::vector<std::string> known = builtin_names(Form::formula);
        known.insert(known.end(), {"where", "index", "size", "uint8", "int32", "float32"});
        source_.fail(name.span, "unknown function '{}'{}", name.text,
                     variables.contains(name.text) ? "; a product needs its '*'"
                                                   : did_you_mean(name.text, known));
    }

    const Source& source_;
    ir::Builder& b_;
    DType real_;
};

}  // namespace

Formula::Formula(const Source& source) : source_(source), equations_(parse_formula(source)) {
    if (equations_.empty()) source.fail({}, "the kernel is empty");
    NameFinder names;
    bool has_bare_expression = false;
    for (const Equation& equation : equations_) {
        if (!equation.target && std::exchange(has_bare_expression, true)) {
            source.fail(equation.value.span,
                        "this is a second expression without a name; assign it to one, or to "
                        "continue the line above, put both in parentheses");
        }
        names.add(equation);
    }
    if (names.outputs.empty()) {
        source.fail(equations_.back().value.span,
                    "the formula has no output: every name that it assigns starts with '_'");
    }
    inputs_ = std::move(names.inputs);
    needs_bool_ = std::move(names.needs_bool);
    outputs_ = std::move(names.outputs);
}

ir::Function Formula::translate(DType real, const std::vector<bool>& is_bool,
                                ir::Flags flags) const {
    ir::Builder b;
    b.flags = flags;
    FormulaTranslator translator(source_, b, real);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const DType type = is_bool[i] ? DType::boolean : real;
        const ir::Value value = b.input(b.add_parameter({inputs_[i], ir::Role::in, type}), 0, type);
        translator.variables.emplace(inputs_[i], Number{{&b, value}, type});
    }
    for (const std::string& name : outputs_) b.add_parameter({name, ir::Role::out});
    for (const Equation& equation : equations_) {
        translator.variables.insert_or_assign(target_of(equation),
                                              translator.translate(equation.value));
    }
    std::vector<DType> output_types;
    for (const std::string& name : outputs_) {
        const Number output = translator.settled(translator.variables.at(name));
        b.output(inputs_.size() + output_types.size(), 0, output.term.value);
        output_types.push_back(output.type);
    }
    ir::Function function = std::move(b).finish();
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        function.parameters[inputs_.size() + i].type = output_types[i];
    }
    return function;
}

}  // namespace fw::lang
