#include "lang/unit.h"

#include <algorithm>

#include "derive/derivatives.h"
#include "ir/passes.h"
#include "ir/races.h"
#include "lang/syntax/formula.h"
#include "lang/syntax/lexer.h"
#include "lang/translate/translator.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/stack.h"

namespace fw::lang {
namespace {

std::vector<derive::Activity::Link> links_of(const graph::Draft& draft) {
    std::vector<derive::Activity::Link> links;
    for (const graph::Draft::Cut& cut : draft.cuts) {
        // A view's further operands only shape it.
        const bool is_view = std::holds_alternative<graph::View>(cut.operation);
        for (const std::uint32_t operand :
             std::span(cut.operands).first(is_view ? 1 : cut.operands.size())) {
            for (const std::uint32_t result : cut.results) links.emplace_back(operand, result);
        }
    }
    return links;
}

void take_gradient(graph::Draft& draft, const Gradient& gradient) {
    const std::vector<ir::Parameter>& all = draft.function.parameters;
    const auto output = std::ranges::find_if(all, &ir::Parameter::is_output);
    if (!draft.cuts.empty() || std::ranges::count_if(all, &ir::Parameter::is_output) != 1 ||
        output->role != ir::Role::out || output->width != 1 || output->is_indexed ||
        !is_float(output->type))
        fail(ErrorKind::argument,
             "only a kernel that gives one float for each element has a gradient that is a kernel");
    std::vector<std::uint32_t> inputs;
    for (const std::string& name : gradient.inputs) {
        const auto input = std::ranges::find_if(
            all, [&](const ir::Parameter& own) { return own.is_input() && own.name == name; });
        if (input == all.end() || input->is_indexed || !is_float(input->type))
            fail(ErrorKind::argument,
                 "a kernel's gradient is by floats of each element's own, which '{}' is not", name);
        inputs.push_back(static_cast<std::uint32_t>(input - all.begin()));
    }
    draft.function = derive::gradient(draft.function, inputs, gradient.keeps_value);
}

}  // namespace

Unit::Unit(std::string name, std::string text, std::span<const std::string> outputs)
    : source_(name.empty() ? "kernel" : std::move(name), without_mark(std::move(text))) {
    with_deep_stack([&] {
        const bool is_formula = form_of(source_.text()) == Form::formula;
        if (!is_formula && !outputs.empty())
            fail(ErrorKind::argument, "outputs is for formulas; a function declares its own");
        module_ = is_formula ? parse_formula(source_, outputs) : parse_functions(source_);
    });
}

Unit::Unit(std::string name, ast::Module module)
    : source_(module.text.empty() ? "" : std::move(name), module.text, module.excerpts),
      module_(std::move(module)) {
    with_deep_stack([&] { validate(module_); });
}

Unit::Unit(graph::Draft draft) : source_({}, {}), translated_(std::move(draft)) {}

Unit::Unit(graph::Graph graph) : source_({}, {}), split_(std::move(graph)) {}

Unit::Unit(const Unit& other, Gradient gradient)
    : source_(other.source_),
      module_(other.module_),
      translated_(other.translated_),
      split_(other.split_),
      gradients_(other.gradients_) {
    if (split_) fail(ErrorKind::argument, "a step of another kernel has no gradient of its own");
    gradients_.push_back(std::move(gradient));
}

bool Unit::is_generic() const {
    return !module_.functions.empty() && module_.functions.back().result.is_inferred();
}

bool Unit::has_function(std::string_view name) const {
    return std::ranges::count(module_.functions, name, &ast::Function::name) > 0;
}

bool Unit::is_uniform(std::string_view input, std::string_view entry) const {
    const auto declares = [&](const Declaration& d) { return d.is_uniform && d.name.is(input); };
    if (entry.empty() && has_function("main")) entry = "main";
    const auto& all = module_.functions;
    const auto kernel = std::ranges::find_if(all.rbegin(), all.rend(), [&](const ast::Function& f) {
        return entry.empty() || f.name() == entry;
    });
    return std::ranges::any_of(module_.globals, declares) ||
           (kernel != all.rend() && std::ranges::any_of(kernel->parameters, declares));
}

std::vector<std::string> Unit::bare_constants() const {
    if (!is_generic() || module_.rules == Rules::c || module_.rules == Rules::python) return {};
    return constants_in(module_.functions.back());
}

Typing Unit::plain_typing(std::optional<DType> dtype) const {
    if (!is_generic()) return {};
    Typing typing{.is_generic = true, .dtype = dtype};
    if (module_.rules != Rules::python) {
        typing.inputs = plain_inputs(module_, dtype.value_or(DType::float32));
        for (const Declaration& parameter : module_.functions.back().parameters)
            typing.names.push_back(parameter.name.text);
        for (const Gradient& gradient : gradients_) {
            for (std::size_t i = 0; i < typing.names.size(); ++i) {
                if (std::ranges::count(gradient.inputs, typing.names[i]) > 0)
                    typing.inputs[i] = {dtype.value_or(DType::float32)};
            }
        }
        return typing;
    }
    // Only the translation finds which are arrays or structs, and which must be integers.
    const graph::Graph graph = translate(typing, "", Precision::precise);
    for (const ir::Parameter& parameter : graph.parameters) {
        if (!parameter.is_input()) continue;
        typing.inputs.push_back({parameter.type});
        typing.names.push_back(parameter.name);
    }
    return typing;
}

graph::Draft Unit::draft(const Typing& typing, const std::string& entry,
                         Precision precision) const {
    graph::Draft draft;
    with_deep_stack([&] {
        const IeeeMode mode;
        draft = translated_ ? *translated_
                            : lang::translate(source_, module_, {entry, precision, typing});
        draft.function = ir::optimize(std::move(draft.function));
        draft.function = derive::with_derivatives(std::move(draft.function), links_of(draft));
        if (module_.rules == Rules::python) draft.function = ir::hoist_numbers(draft.function);
        if (const auto race = ir::settle_races(draft.function, typing.launch))
            source_.fail(span_at(race->origin), "{}", race->message);
        for (const Gradient& gradient : gradients_) take_gradient(draft, gradient);
    });
    return draft;
}

graph::Graph Unit::translate(const Typing& typing, const std::string& entry,
                             Precision precision) const {
    if (split_) return *split_;
    graph::Graph graph;
    with_deep_stack([&] {
        graph = split(draft(typing, entry, precision), typing.widest_float != DType::float64);
    });
    return graph;
}

ir::Function Unit::translate_library(const std::string& entry) const {
    ir::Function function;
    with_deep_stack([&] {
        const IeeeMode mode;
        function = lang::translate(source_, module_, {.entry = entry, .is_library = true}).function;
        sort_parameters(
            function, [](const ir::Parameter& parameter) { return parameter.is_input() ? 0 : 1; });
        function = ir::optimize(std::move(function));
    });
    for (ir::Inst& inst : function.insts) inst.origin = 0;
    return function;
}

}  // namespace fw::lang
