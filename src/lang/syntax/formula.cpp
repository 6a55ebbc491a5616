#include "lang/syntax/formula.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "support/fail.h"
#include "support/function_ref.h"
#include "support/text.h"

namespace fw::lang {
namespace {

void for_each_name(const Expr& expr, FunctionRef<void(const Token&)> visit) {
    if (expr.kind == Kind::name && unqualified(expr.token.text) == expr.token.text)
        visit(expr.token);
    for (const Expr& operand : expr.operands) for_each_name(operand, visit);
}

/// Where a bare expression's name is assigned too, one of the two would be lost.
void require_one_result(const Source& source, const std::vector<Equation>& equations) {
    const auto is_bare = [](const Equation& equation) { return !equation.target; };
    const auto bare = std::ranges::find_if(equations, is_bare);
    if (bare == equations.end()) return;
    for (const Equation& other : equations) {
        if (&other != &*bare && is_bare(other)) {
            source.fail(other.value.span,
                        "this is a second expression without a name; assign it to one, or to "
                        "continue the line above, put both in parentheses");
        }
        const bool repeats_name = bare->value.kind == Kind::name && bare->value.token.is("result");
        if (other.target && other.target->is("result") && !repeats_name) {
            source.fail(bare->value.span,
                        "an expression without a name is the output 'result', which the formula "
                        "also assigns; give it a name");
        }
    }
}

}  // namespace

ast::Function kernel_of(const Source& source, std::vector<Equation> equations,
                        std::span<const std::string> outputs) {
    if (equations.empty()) source.fail({}, "the kernel is empty");
    require_one_result(source, equations);
    ast::Function kernel{.end = equations.back().value.span};
    std::set<std::string, std::less<>> known;
    std::map<std::string, Token> assigned;
    const auto add_output = [&](const Token& name) {
        kernel.outputs.push_back({Kind::keyword, name, name.span, {{Kind::name, name, name.span}}});
    };
    const auto read = [&](const Token& name) {
        if (known.insert(name.text).second) kernel.parameters.push_back({.name = name});
    };
    for (Equation& equation : equations) {
        std::ranges::for_each(equation.arguments, read);
        for_each_name(equation.value, [&](const Token& name) {
            if (!is_one_of(name.text, formula_constants)) read(name);
        });
        const Token target = equation.target.value_or(Token{"result", equation.value.span});
        known.insert(target.text);
        if (assigned.emplace(target.text, target).second && !target.text.starts_with('_') &&
            outputs.empty())
            add_output(target);
        kernel.body.push_back({.kind = Statement::Kind::declare, .token = target});
        kernel.body.back().declarations.push_back(
            {.name = target, .is_const = true, .initializer = std::move(equation.value)});
    }
    for (const std::string& name : outputs) {
        if (!assigned.contains(name)) {
            const std::vector<std::string> names(std::views::keys(assigned).begin(),
                                                 std::views::keys(assigned).end());
            fail(ErrorKind::argument, "the formula does not assign '{}'; it assigns {}{}", name,
                 join(names), did_you_mean(name, names));
        }
        if (std::ranges::count(outputs, name) > 1)
            fail(ErrorKind::argument, "the output '{}' is named twice", name);
        add_output(assigned.at(name));
    }
    if (kernel.outputs.empty()) {
        source.fail(kernel.end,
                    "the formula has no output: every name that it assigns starts with '_'");
    }
    return kernel;
}

std::vector<std::string> constants_in(const ast::Function& kernel) {
    std::set<std::string_view> hidden;
    std::vector<std::string> constants;
    for (const Declaration& parameter : kernel.parameters) hidden.insert(parameter.name.text);
    for (const Statement& statement : kernel.body) {
        for (const Declaration& declaration : statement.declarations) {
            for_each_name(declaration.initializer, [&](const Token& name) {
                if (is_one_of(name.text, "pi inf nan") && hidden.insert(name.text).second)
                    constants.push_back(name.text);
            });
            hidden.insert(declaration.name.text);
        }
    }
    return constants;
}

}  // namespace fw::lang
