// Kernels and variables that declare no types, as in formulas and lambdas.
#include <array>
#include <utility>

#include "lang/syntax/formula.h"
#include "lang/translate/translator.h"

namespace fw::lang {

void Translator::run_generic(const ast::Function& kernel) {
    for (const Declaration& global : module_.globals) declare(global);
    frames_.push_back({.function = &kernel, .scopes = std::deque<Scope>(1)});
    for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i) {
        const Token& name = kernel.parameters[i].name;
        Rvalue value = operators_->input(name, options_.typing.inputs.at(i));
        const std::uint32_t parameter = b_[value.parts[0]].ref;
        name_value(name, std::move(value), {parameter});
    }
    run_all(kernel.body);

    std::vector<std::pair<Rvalue, ShapeSources>> values;
    for (const Expr& output : kernel.outputs) values.push_back(with_sources(output.operands[0]));
    for (std::size_t i = 0; i < values.size(); ++i) {
        auto& [value, sources] = values[i];
        const Token& name = kernel.outputs[i].token;
        if (!value.type.is_scalar())
            source_.fail(name.span, "an output must be a number, but this is {}",
                         value.type.name());
        ir::Parameter output{name.text, ir::Role::out};
        const ir::Value stored = operators_->output(value, output);
        const std::uint32_t number = b_.add_parameter(output);
        b_.output(number, 0, stored);
        if (!cuts_.draft.cuts.empty())
            cuts_.draft.shaped_by[number] = {sources.begin(), sources.end()};
    }
}

std::pair<Rvalue, ShapeSources> Translator::with_sources(const Expr& expr) {
    ShapeSources outer = std::exchange(sources_, {});
    Rvalue value = translate(expr);
    return {std::move(value), std::exchange(sources_, std::move(outer))};
}

void Translator::declare_inferred(const Declaration& declaration) {
    auto [value, sources] = with_sources(declaration.initializer);
    operators_->require_value(value);
    if (declaration.is_const)
        return name_value(declaration.name, std::move(value), std::move(sources));

    is_straight_ = false;
    const DType type =
        inferred_.types.try_emplace(&declaration, operators_->variable_type(value)).first->second;
    Place place = allocate(value.type.of(type));
    place.inferred = &declaration;
    write(place, value);
    name_place(declaration, std::move(place));
}

void Translator::name_value(const Token& name, Rvalue value, ShapeSources sources) {
    // Or else each link of a long chain would list all the totals before it.
    constexpr std::size_t most_sources = 16;
    if (sources.size() > most_sources && !cuts_.draft.cuts.empty() && is_straight_ &&
        frames_.size() == 2 && value.type.is_scalar() && !cuts_.are_numbers(sources))
        sources = {cuts_.add_output(value.parts[0], sources, name.text)};
    for (Written& written : value.written) written = written.named();
    std::vector<std::uint32_t> locals;
    for (const ir::Values* parts : {&value.parts, &value.twin}) {
        for (const ir::Value part : *parts) {
            locals.push_back(b_.add_local({b_.type_of(part)}));
            b_.store(locals.back(), integer(0), part);
        }
    }
    Place place{.type = value.type, .read_only = "is const"};
    place.named = std::make_shared<const Named>(
        Named{std::move(value), std::move(locals), std::move(sources)});
    frame().scopes.back().insert_or_assign(name.text, std::move(place));
}

Rvalue Translator::read(const Named& named, Span span) {
    sources_.insert(named.sources.begin(), named.sources.end());
    Rvalue value = named.value;
    value.span = span;
    auto local = named.locals.begin();
    for (ir::Values* parts : {&value.parts, &value.twin}) {
        for (ir::Value& part : *parts) {
            if (!b_.in_scope(part)) part = b_.load(*local, integer(0));
            ++local;
        }
    }
    return value;
}

void Translator::widen(const Place& variable, const Rvalue& value) {
    const Rvalue either = operators_->choose(
        operators_->scalar(b_.boolean(true), {}), [&] { return zero(variable.type, value.span); },
        [&] { return value; }, value.span);
    DType& type = inferred_.types.at(variable.inferred);
    const DType wanted = operators_->variable_type(either);
    if (wanted <= type) return;
    type = wanted;
    inferred_.have_widened = true;
}

std::optional<Rvalue> Translator::call_python_special(const Expr& call) {
    const std::string_view name = unqualified(call.token.text);
    const std::vector<Expr>& args = call.operands;
    // Python's max(x, 0) is the larger of the two, and NumPy's is along axis 0.
    const bool compares = is_one_of(call.token.text, "min max") && args.size() > 1 &&
                          args.back().kind != Kind::keyword && args.back().kind != Kind::list;
    if (is_one_of(name, formula_reductions) && !compares) return reduce(call);
    if (name == "transpose" || name == "matmul") {
        require_arity(source_, call, name == "matmul" ? 2 : 1);
        if (name == "transpose") return transposed(args[0], call.span);
        return on_whole_arrays(call.span,
                               [&] { return product(translate(args[0]), args[1], call.span); });
    }
    if (name == "where") {
        require_arity(source_, call, 3);
        return conditional(call);
    }
    const auto is_none = [](const Expr& bound) { return bound.token.is("None"); };
    if (name != "clip" || args.size() != 3 || is_none(args[1]) == is_none(args[2]))
        return std::nullopt;
    const bool has_low = is_none(args[2]);
    const Expr one_sided{Kind::call, {has_low ? "maximum" : "minimum", call.token.span}, call.span};
    return operators_->call(one_sided,
                            std::array{translate(args[0]), translate(args[has_low ? 1 : 2])});
}

}  // namespace fw::lang
