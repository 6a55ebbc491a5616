#include "lang/unit.h"

#include <algorithm>

#include "ir/passes.h"
#include "ir/races.h"
#include "lang/syntax/formula.h"
#include "lang/syntax/lexer.h"
#include "lang/translate/translator.h"
#include "support/fail.h"
#include "support/fp_mode.h"
#include "support/stack.h"

namespace fw::lang {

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

bool Unit::is_generic() const {
    return !module_.functions.empty() && module_.functions.back().result.is_inferred();
}

bool Unit::has_function(std::string_view name) const {
    return std::ranges::count(module_.functions, name, &ast::Function::name) > 0;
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
        if (module_.rules == Rules::python) draft.function = ir::hoist_numbers(draft.function);
        if (const auto race = ir::settle_races(draft.function, typing.launch))
            source_.fail(span_at(race->origin), "{}", race->message);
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
