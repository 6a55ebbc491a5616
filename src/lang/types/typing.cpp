#include "lang/types/typing.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "lang/syntax/definitions.h"

namespace fw::lang {
namespace {

/// Follows each operand of `&`, `<<` and their like, and each subscript, back to the inputs that it
/// is computed from.
class NeedFinder {
public:
    explicit NeedFinder(const ast::Function& kernel) {
        for (const Expr& output : kernel.outputs) visit(output, Need::any);
        visit(kernel.body);
    }

    Given given_for(std::string_view input, DType real) {
        const Need need = needs_[input];
        if (need == Need::number) return {DType::int32, Given::Kind::weak_number};
        return {need == Need::any ? real : (need == Need::boolean ? DType::boolean : DType::int64)};
    }

private:
    enum class Need : std::uint8_t { any, boolean, integer, number };

    void visit(std::span<const Statement> statements) {
        for (const Statement& statement : statements | std::views::reverse) {
            visit(statement.body);
            visit(statement.step, Need::any);
            visit(statement.value, Need::any);
            for (const Declaration& declaration : statement.declarations | std::views::reverse)
                visit(declaration.initializer, std::exchange(needs_[declaration.name.text], {}));
        }
    }

    static bool is_mask(const Expr& expr) {
        return expr.kind != Kind::name &&
               is_one_of(unqualified(expr.token.text),
                         "& | ~ bitwise_and bitwise_or bitwise_xor bitwise_not invert");
    }

    static bool is_arithmetic(const Expr& expr) {
        if (is_mask(expr)) return std::ranges::any_of(expr.operands, is_arithmetic);
        return expr.kind == Kind::number ||
               (expr.kind == Kind::chain && !is_one_of(expr.token.text, "and or"));
    }

    /// What its operands must be, if it must be `need` itself.
    static Need need_within(const Expr& expr, Need need) {
        const std::string_view word = unqualified(expr.token.text);
        const bool reduces = expr.kind == Kind::call && is_one_of(word, formula_reductions) &&
                             expr.operands.size() == 1;
        if (need == Need::number && reduces) need = Need::integer;
        if (expr.kind == Kind::slice || need == Need::number) return Need::number;
        if (is_mask(expr))
            return is_arithmetic(expr) ? Need::integer : std::max(need, Need::boolean);
        if (is_one_of(word, "<< >> left_shift right_shift random_uniform random_normal"))
            return Need::integer;
        const bool makes_its_own_type =
            expr.kind == Kind::comparison || (expr.kind == Kind::call && dtype_named(word)) ||
            is_one_of(word, "not bool_ argmin argmax isnan isinf isfinite signbit") ||
            word.starts_with("logical_");
        if (makes_its_own_type || need == Need::any) return Need::any;
        return is_one_of(word, "where if and or") ? need : Need::integer;
    }

    void visit(const Expr& expr, Need need) {
        if (expr.kind == Kind::name) {
            Need& known = needs_[expr.token.text];
            known = std::max(known, need);
            return;
        }
        if (expr.kind == Kind::subscript || expr.kind == Kind::member) {
            visit(expr.operands[0], std::min(need, Need::integer));
            if (expr.kind == Kind::subscript)
                visit(expr.operands[1], std::max(need, Need::integer));
            return;
        }
        if (expr.kind == Kind::call && is_defined(expr.token.text))
            return visit_arguments(expr, need);
        const bool chooses =
            expr.kind == Kind::conditional || unqualified(expr.token.text) == "where";
        const Need inner = need_within(expr, need);
        for (const Expr& operand : expr.operands)
            visit(operand, chooses && &operand == expr.operands.data() ? Need::any : inner);
    }

    void visit_arguments(const Expr& call, Need need) {
        const std::vector<Expr>& parameters = definition_of(call.token.text).signature.operands;
        const bool keeps_type =
            is_one_of(unqualified(call.token.text), "sort unique nansum nanmin nanmax at reduceat");
        for (std::size_t i = 0; i < call.operands.size(); ++i) {
            const Expr& argument = call.operands[i];
            const std::string_view name =
                (argument.kind == Kind::keyword || i >= parameters.size() ? argument
                                                                          : parameters[i])
                    .token.text;
            Need own = keeps_type && need != Need::any ? Need::integer : Need::any;
            if (name == "indices") own = Need::integer;
            visit(argument, name == "minlength" ? Need::number : own);
        }
    }

    std::map<std::string_view, Need> needs_;
};

}  // namespace

Given Given::number(Scalar value, bool is_weak) {
    if (!is_weak) return {value.type, Kind::typed_number};
    if (!is_integer(value.type))
        return {is_float(value.type) ? DType::float64 : value.type, Kind::weak_number};
    const std::int64_t number = value.as_signed();
    if (value.type == DType::uint64 && number < 0) return {DType::uint64, Kind::weak_number};
    return {std::in_range<std::int32_t>(number) ? DType::int32 : DType::int64, Kind::weak_number};
}

Typing Typing::with_part(const std::string& first_part) const {
    const std::string name = first_part.substr(0, first_part.rfind('.'));
    const auto place = std::ranges::find(names, name) - names.begin();
    const bool is_complex = first_part.ends_with(".real");
    Typing other = *this;
    other.names[place] = first_part;
    other.inputs[place] = {is_complex ? dtype.value_or(DType::float32) : DType::int64};
    if (!is_complex) return other;
    other.inputs.insert(other.inputs.begin() + place, Given(other.inputs[place]));
    other.names.insert(other.names.begin() + place + 1, name + ".imag");
    return other;
}

std::vector<Given> plain_inputs(const Module& module, DType real) {
    const ast::Function& kernel = module.functions.back();
    if (module.rules == Rules::c) return std::vector(kernel.parameters.size(), Given{DType::int32});
    NeedFinder needs(kernel);
    std::vector<Given> inputs;
    for (const Declaration& parameter : kernel.parameters)
        inputs.push_back(needs.given_for(parameter.name.text, real));
    return inputs;
}

}  // namespace fw::lang
