#include "lang/formula.h"
#include <utility>
#include "lang/formula_translator.h"
#include "lang/parser.h"

namespace fw::lang {
namespace {

using Need = Formula::Need;

std::string_view target_of(const Equation& equation) {
    return equation.target ? equation.target->text : "result";
}

/// Sorts a formula's names into inputs and outputs.
class NameFinder {
public:
    std::vector<std::string> inputs;
    std::vector<Need> needs;
    std::vector<std::string> outputs;

    void add(const Equation& equation) {
        for (const Token& argument : equation.arguments) read(argument.text, Need::any);
        visit(equation.value, Need::any);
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

    void visit(const Expr& expr, Need need) {
        const std::string_view word = expr.token.text;
        if (expr.kind == Kind::keyword && expr.operands[0].token.is("None")) return;
        if (expr.kind == Kind::name && !named_constant(word)) read(word, need);
        const bool draws = expr.kind == Kind::call && word.starts_with("random_");
        for (const Expr& operand : expr.operands)
            visit(operand,
                  draws ? Need::whole : (is_one_of(word, "& | ~") ? Need::boolean : Need::any));
    }

    void read(std::string_view name, Need need) {
        const auto [entry, is_new] = names_.try_emplace(name, Name{false, inputs.size()});
        if (is_new) {
            inputs.emplace_back(name);
            needs.push_back(Need::any);
        }
        if (const auto input = entry->second.input; input && need != Need::any)
            needs[*input] = need;
    }

    std::unordered_map<std::string_view, Name> names_;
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
    needs_ = std::move(names.needs);
    outputs_ = std::move(names.outputs);
}

void Formula::choose_types(std::span<const Given> given, std::optional<DType> dtype,
                           Typing& typing) const {
    bool has_array = false;
    bool needs_double = false;
    for (std::size_t i = 0; i < given.size(); ++i) {
        if (!given[i].is_array || needs_[i] == Need::whole) continue;
        has_array = true;
        needs_double =
            needs_double || (given[i].type != DType::float32 && size_of(given[i].type) > 2);
    }
    typing.real = dtype.value_or(has_array && !needs_double ? DType::float32 : DType::float64);
    typing.inputs.clear();
    for (std::size_t i = 0; i < given.size(); ++i) {
        // A number where a bool is needed is taken for one, if it is 0 or 1.
        const bool is_bool =
            given[i].type == DType::boolean || (needs_[i] == Need::boolean && !given[i].is_array);
        const bool is_whole =
            needs_[i] == Need::whole && !(given[i].is_array && is_float(given[i].type));
        typing.inputs.push_back(is_bool ? DType::boolean : (is_whole ? typing.whole : typing.real));
    }
}

Typing Formula::plain_typing(DType real) const {
    Typing typing;
    choose_types(std::vector(inputs_.size(), Given{real, false}), real, typing);
    return typing;
}

ir::Function Formula::translate(const Typing& typing, ir::Flags flags) const {
    ir::Builder b;
    b.flags = flags;
    FormulaTranslator translator(source_, b, typing);
    for (std::uint32_t i = 0; i < inputs_.size(); ++i) {
        const DType type = typing.inputs[i];
        const ir::Value value = b.input(b.add_parameter({inputs_[i], ir::Role::in, type}), 0, type);
        translator.variables.emplace(inputs_[i],
                                     FormulaTranslator::Number{{&b, value}, type, false, {i}});
    }
    for (const Equation& equation : equations_) {
        translator.variables.insert_or_assign(target_of(equation),
                                              translator.translate(equation.value));
    }
    for (const std::string& name : outputs_) {
        const FormulaTranslator::Number& number = translator.variables.at(name);
        ir::Parameter output{name, ir::Role::out, number.is_literal ? typing.real : number.type};
        if (has_reductions(b.function()))
            output.shaped_by.emplace(number.sources.begin(), number.sources.end());
        b.output(b.add_parameter(output), 0, translator.settled(number).value);
    }
    return std::move(b).finish();
}

}  // namespace fw::lang
