#include "lang/program.h"

#include <algorithm>
#include <numeric>

#include "ir/passes.h"
#include "lang/formula.h"
#include "lang/translator.h"
#include "support/fail.h"
#include "support/fp_mode.h"

namespace fw::lang {
namespace {

void sort_parameters(ir::Function& function) {
    std::vector<ir::Parameter> unsorted = function.parameters;
    int outputs = 0;
    for (ir::Parameter& parameter : unsorted) {
        if (parameter.is_output()) parameter.output_number = outputs++;
    }
    std::vector<std::uint32_t> order(unsorted.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t i) {
        return unsorted[i].is_input() ? 0 : (unsorted[i].is_output() ? 1 : 2);
    });
    std::vector<std::uint32_t> new_place(order.size());
    for (std::uint32_t i = 0; i < order.size(); ++i) {
        function.parameters[i] = unsorted[order[i]];
        new_place[order[i]] = i;
    }
    for (ir::Inst& inst : function.insts) {
        if (inst.op == ir::Op::input || inst.op == ir::Op::output) inst.ref = new_place[inst.ref];
    }
}

ir::Function translate_unit(const Source& source, const Unit& unit,
                            const TranslationOptions& options) {
    ir::Function function = Translator(source, unit, options).run();
    sort_parameters(function);
    return ir::optimize(std::move(function));
}

}  // namespace

struct Program::Parsed {
    Parsed(std::string name, std::string text) : source(std::move(name), std::move(text)) {
        if (form_of(source.text()) == Form::formula) {
            formula.emplace(source);
        } else {
            unit = parse_functions(source);
        }
    }

    Source source;
    std::optional<Formula> formula;
    Unit unit;
};

Program::Program(std::string name, std::string text)
    : parsed_(std::make_unique<Parsed>(std::move(name), std::move(text))) {}

Program::~Program() = default;

bool Program::is_formula() const {
    return parsed_->formula.has_value();
}

bool Program::has_function(std::string_view name) const {
    const std::vector<Definition>& functions = parsed_->unit.functions;
    return std::ranges::find(functions, name, &Definition::name) != functions.end();
}

Typing Program::plain_typing(DType real) const {
    const std::optional<Formula>& formula = parsed_->formula;
    return formula ? Typing{real, formula->needs_bool()} : Typing{};
}

ir::Function Program::translate(const Typing& typing, const std::string& entry,
                                Precision precision) const {
    const IeeeMode mode;
    const ir::Flags flags{.contract = true, .fast = precision == Precision::fast};
    const std::optional<Formula>& formula = parsed_->formula;
    if (!formula) return translate_unit(parsed_->source, parsed_->unit, {entry, flags});
    if (!entry.empty()) {
        fail(ErrorKind::argument, "a formula has no functions, so it has no entry '{}'", entry);
    }
    return ir::optimize(formula->translate(typing.real, typing.is_bool, flags));
}

ir::Function Program::translate_library(const std::string& entry) const {
    const IeeeMode mode;
    return translate_unit(parsed_->source, parsed_->unit, {.entry = entry, .is_library = true});
}

}  // namespace fw::lang
