#include "lang/program.h"

#include <algorithm>

#include "ir/passes.h"
#include "ir/races.h"
#include "lang/syntax/formula.h"
#include "lang/syntax/lexer.h"
#include "lang/translate/translator.h"
#include "support/fp_mode.h"
#include "support/stack.h"

namespace fw::lang {
namespace {

ir::Function finished(ir::Function function) {
    std::vector<ir::Parameter>& parameters = function.parameters;
    int outputs = 0;
    for (ir::Parameter& parameter : parameters) {
        if (parameter.is_output()) parameter.output_number = outputs++;
    }
    sort_parameters(function, [](const ir::Parameter& parameter) {
        return parameter.is_input() ? 0 : (parameter.is_output() ? 1 : 2);
    });
    return ir::optimize(std::move(function));
}

}  // namespace

Program::Program(std::string name, std::string text)
    : source_(name.empty() ? "kernel" : std::move(name), without_mark(std::move(text))) {
    with_deep_stack([&] {
        const bool is_formula = form_of(source_.text()) == Form::formula;
        module_ = is_formula ? parse_formula(source_) : parse_functions(source_);
    });
}

Program::Program(std::string name, ast::Module module)
    : source_(module.text.empty() ? "" : std::move(name), module.text), module_(std::move(module)) {
    with_deep_stack([&] { validate(module_); });
}

Program::Program(ir::Function function) : source_({}, {}), translated_(std::move(function)) {}

bool Program::is_generic() const {
    return !module_.functions.empty() && module_.functions.back().result.is_inferred();
}

bool Program::has_function(std::string_view name) const {
    return std::ranges::count(module_.functions, name, &ast::Function::name) > 0;
}

std::vector<std::string> Program::bare_constants() const {
    if (!is_generic() || module_.rules == Rules::c) return {};
    return constants_in(module_.functions.back());
}

Typing Program::plain_typing(std::optional<DType> dtype) const {
    if (!is_generic()) return {};
    return {true, plain_inputs(module_, dtype.value_or(DType::float32)), dtype};
}

ir::Function Program::translate(const Typing& typing, const std::string& entry,
                                Precision precision) const {
    ir::Function function;
    with_deep_stack([&] {
        const IeeeMode mode;
        function =
            finished(translated_ ? *translated_
                                 : lang::translate(source_, module_, {entry, precision, typing}));
        if (const auto race = ir::settle_races(function, typing.launch))
            source_.fail(span_at(race->origin), "{}", race->message);
    });
    return function;
}

ir::Function Program::translate_library(const std::string& entry) const {
    ir::Function function;
    with_deep_stack([&] {
        const IeeeMode mode;
        function =
            finished(lang::translate(source_, module_, {.entry = entry, .is_library = true}));
    });
    for (ir::Inst& inst : function.insts) inst.origin = 0;
    return function;
}

}  // namespace fw::lang
