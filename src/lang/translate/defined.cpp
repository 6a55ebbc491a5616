// A call of a definition is its body, with each array bound to a name and each option written in.
#include "lang/syntax/definitions.h"
#include "lang/translate/times.h"
#include "lang/translate/translator.h"
#include "support/scope_exit.h"

namespace fw::lang {
namespace {

using Substitutes = std::map<std::string, Expr>;

std::string marked(std::string_view name) {
    return fmt::format("{}{}", private_mark, name);
}

Expr instantiated(Expr expr, const Substitutes& options) {
    if (expr.kind == Kind::name && options.contains(expr.token.text))
        return options.at(expr.token.text);
    for (Expr& operand : expr.operands) operand = instantiated(std::move(operand), options);
    if (expr.kind == Kind::conditional) {
        expr.kind = Kind::call;
        expr.token.text = "_if";
    }
    const std::string& text = expr.token.text;
    if (expr.kind == Kind::name ? !is_one_of(text, formula_constants)
                                : expr.kind == Kind::call && text.starts_with('_'))
        expr.token.text = marked(text);
    return expr;
}

}  // namespace

Rvalue Translator::call_defined(const Expr& call, const Expr* item) {
    const Definition& definition = definition_of(call.token.text);
    const std::string_view function = unqualified(call.token.text);
    return on_whole_arrays(call.span, [&] {
        Substitutes options{
            {"item", item != nullptr ? *item : Expr{Kind::name, {"None"}, call.span}}};
        std::vector<std::pair<std::string, Shaped>> arrays;
        for (auto& [name, argument] : arguments_by_name(source_, call)) {
            if (is_one_of(name, "axis keepdims side kind stable") || argument.token.is("None")) {
                options[name] = argument;
                continue;
            }
            Shaped& array = arrays.emplace_back(name, Shaped{{tuple_type()}, {}}).second;
            if (name == "range" && argument.kind == Kind::list) {
                if (argument.operands.size() != 2)
                    source_.fail(argument.span, "a range is two numbers");
                for (const Expr& end : argument.operands) {
                    auto [value, sources] = with_sources(end);
                    array.first.items.push_back(value);
                    array.second.merge(sources);
                }
                continue;
            }
            array = with_sources(argument);
            array.first.label.clear();
            if (name == "range" && array.first.type != tuple_type())
                source_.fail(argument.span, "a range is two numbers, as in range=(0, 1)");
            if (time_type_of(array.first) && !is_one_of(function, "sort argsort"))
                source_.fail(argument.span,
                             "'{}' takes no times; subtract one, and divide by a timedelta64",
                             function);
        }

        const Nesting level(depth_, source_, call.span);
        frame().scopes.emplace_back();
        const ScopeExit leave([&] { frame().scopes.pop_back(); });
        // NumPy rounds after each operation, and the edges of a histogram must be its own.
        ir::Flags strict = b_.flags;
        strict.contract = false;
        const ir::FlagScope flags(b_, strict);
        for (auto& [name, array] : arrays)
            name_value({marked(name), call.span}, array.first, array.second);
        const auto own = [&](const Equation& equation) {
            return instantiated(placed_at(equation.value, call.span), options);
        };
        for (const Equation& equation :
             std::span(definition.body).first(definition.body.size() - 1)) {
            auto [value, sources] = with_sources(own(equation));
            name_value({marked(equation.target->text), call.span}, std::move(value),
                       std::move(sources));
        }
        Rvalue value = translate(own(definition.body.back()));
        if (definition.gives_tuple && item == nullptr) value.label = marked(function);
        return value;
    });
}

}  // namespace fw::lang
