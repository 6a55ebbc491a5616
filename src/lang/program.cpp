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
        if (names_parameter(inst.op)) inst.ref = new_place[inst.ref];
    }
    for (ir::Parameter& parameter : function.parameters) {
        if (parameter.of) parameter.of = new_place[*parameter.of];
        if (!parameter.shaped_by) continue;
        for (std::uint32_t& source : *parameter.shaped_by) source = new_place[source];
    }
}

ir::Function finished(ir::Function function) {
    sort_parameters(function);
    return ir::optimize(std::move(function));
}

}  // namespace

struct Program::Parsed {
    explicit Parsed(Tape steps) : source({}, {}), tape(std::move(steps)) {}
    explicit Parsed(ir::Function code) : source({}, {}), function(std::move(code)) {}

    Parsed(std::string name, std::string text) : source(std::move(name), std::move(text)) {
        if (form_of(source.text()) == Form::formula) {
            formula.emplace(source);
        } else {
            unit = parse_functions(source);
        }
    }

    Source source;
    std::optional<Formula> formula;
    std::optional<Tape> tape;
    std::optional<ir::Function> function;
    Unit unit;
};

Program::Program(std::string name, std::string text)
    : parsed_(std::make_unique<Parsed>(std::move(name), std::move(text))) {}

Program::Program(Tape tape) : parsed_(std::make_unique<Parsed>(std::move(tape))) {}

Program::Program(ir::Function function) : parsed_(std::make_unique<Parsed>(std::move(function))) {}

Program::~Program() = default;

const Source& Program::source() const {
    return parsed_->source;
}

bool Program::is_generic() const {
    return parsed_->formula || parsed_->tape;
}

bool Program::has_function(std::string_view name) const {
    const std::vector<Definition>& functions = parsed_->unit.functions;
    return std::ranges::find(functions, name, &Definition::name) != functions.end();
}

void Program::choose_types(std::span<const Given> given, std::optional<DType> dtype,
                           Typing& typing) const {
    if (parsed_->formula) return parsed_->formula->choose_types(given, dtype, typing);
    Tape::choose_types(given, dtype, typing);
}

Typing Program::plain_typing(DType real) const {
    if (parsed_->tape) return parsed_->tape->plain_typing(real);
    return parsed_->formula ? parsed_->formula->plain_typing(real) : Typing{};
}

ir::Function Program::translate(const Typing& typing, const std::string& entry,
                                Precision precision) const {
    const IeeeMode mode;
    if (parsed_->function) return finished(*parsed_->function);
    const ir::Flags flags{.contract = true, .fast = precision == Precision::fast};
    const std::optional<Formula>& formula = parsed_->formula;
    if (!is_generic())
        return finished(Translator(parsed_->source, parsed_->unit, {entry, flags}).run());
    if (!entry.empty()) {
        fail(ErrorKind::argument, "a {} has no functions, so it has no entry '{}'",
             formula ? "formula" : "lambda", entry);
    }
    return finished(formula ? formula->translate(typing, flags)
                            : parsed_->tape->translate(typing, flags));
}

ir::Function Program::translate_library(const std::string& entry) const {
    const IeeeMode mode;
    ir::Function function = finished(
        Translator(parsed_->source, parsed_->unit, {.entry = entry, .is_library = true}).run());
    for (ir::Inst& inst : function.insts) inst.origin = 0;
    return function;
}

}  // namespace fw::lang
