#include "lang/translate/translator.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/storage.h"
#include "lang/syntax/limits.h"
#include "lang/translate/python.h"
#include "lang/translate/reduction_options.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Role;

Role role_of(const Declaration& declaration) {
    if (declaration.direction == Direction::out) return Role::out;
    return declaration.direction == Direction::inout ? Role::inout : Role::in;
}

}  // namespace

graph::Draft translate(const Source& source, const Module& module,
                       const TranslationOptions& options) {
    Inference inferred;
    for (;;) {
        try {
            graph::Draft draft = Translator(source, module, options, inferred).run();
            if (!std::exchange(inferred.have_widened, false)) return draft;
        } catch (const Inference::Restart&) {
            inferred.merged.clear();
        } catch (const Error&) {
            // It may be the fault of a type or a range that was too narrow.
            if (!std::exchange(inferred.have_widened, false)) throw;
        }
    }
}

Translator::Translator(const Source& source, const Module& module,
                       const TranslationOptions& options, Inference& inferred)
    : source_(source), module_(module), options_(options), inferred_(inferred), frames_(1) {
    const bool is_fast = options.precision == Precision::fast;
    const bool is_reproducible = options.precision == Precision::reproducible;
    // NumPy rounds after every operation.
    const bool may_fuse = is_fast || (!is_reproducible && module.rules != Rules::numpy);
    if (!options.is_library) b_.flags = {.contract = may_fuse, .fast = is_fast};
    frame().scopes.emplace_back();
    for (const ast::Function& function : module.functions) {
        if (!function.result.is_inferred()) functions_[function.name()].push_back(&function);
    }
    if (module.rules == Rules::c && entry().result.is_inferred()) {
        operators_.reset(c_ = lambda_ =
                             new LambdaOperators(source, b_, options.typing, !is_reproducible));
    } else if (module.rules == Rules::c) {
        operators_.reset(c_ = new COperators(source, b_, options.typing, false));
    } else {
        operators_.reset(numpy_ = new NumpyOperators(source, b_, options.typing,
                                                     promotion_of(module.rules), !is_reproducible));
    }
    if (module.rules == Rules::python) python_ = std::make_unique<Python>(*this);
}

Translator::~Translator() = default;

const ast::Function& Translator::entry() const {
    if (module_.functions.empty()) source_.fail({}, "the kernel has no function");
    if (module_.functions.back().result.is_inferred()) {
        if (options_.entry.empty()) return module_.functions.back();
        fail(ErrorKind::argument, "a formula or a lambda has no functions, so it has no entry '{}'",
             options_.entry);
    }
    if (options_.entry.empty()) {
        const auto main = functions_.find("main");
        return main != functions_.end() ? *main->second.back() : module_.functions.back();
    }
    if (const auto named = functions_.find(options_.entry); named != functions_.end()) {
        return *named->second.back();
    }
    std::vector<std::string> names;
    for (const ast::Function& function : module_.functions) names.emplace_back(function.name());
    fail(ErrorKind::argument, "the kernel has no function '{}'; it has {}{}", options_.entry,
         join(names), did_you_mean(options_.entry, names));
}

graph::Draft Translator::run() && {
    const ast::Function& kernel = entry();
    if (python_) {
        python_->run_kernel(kernel);
    } else {
        kernel.result.is_inferred() ? run_generic(kernel) : run_declared(kernel);
    }
    cuts_.draft.function = std::move(b_).finish();
    return std::move(cuts_.draft);
}

void Translator::run_declared(const ast::Function& kernel) {
    std::vector<std::pair<std::uint32_t, Place>> global_outputs;
    for (const Declaration& global : module_.globals) {
        if (global.direction == Direction::none) {
            declare(global);
            continue;
        }
        if (global.initializer) {
            source_.fail(global.initializer.span, "a parameter takes its value from the caller");
        }
        const std::uint32_t parameter = add_parameter(global, global.name.text, role_of(global));
        const Passed given = receive(global, parameter);
        const Place& place =
            given.reference ? name_place(global, *given.reference) : define(global, given.value);
        if (!given.reference) watch_assignments(global);
        if (role_of(global) != Role::in) global_outputs.emplace_back(parameter, place);
    }
    for (const auto& [name, type] : {std::pair{"gl_Position", Type::vector(DType::float32, 4)},
                                     std::pair{"gl_PointSize", Type{DType::float32}}}) {
        frame().scopes[0].emplace(name, allocate(type));
    }

    const std::uint32_t result =
        kernel.is_void() ? 0 : add_parameter(kernel.result, "result", Role::out);
    if (!kernel.is_void() && b_.parameter(result).is_indexed) {
        source_.fail(kernel.result.name.span,
                     "a result can have up to {} numbers; make this an 'out' parameter",
                     longest_copied_row);
    }
    std::vector<std::uint32_t> parameters;
    std::vector<Passed> args;
    for (const Declaration& parameter : kernel.parameters) {
        parameters.push_back(add_parameter(parameter, parameter.name.text, role_of(parameter)));
        args.push_back(receive(parameter, parameters.back()));
    }
    if (std::ranges::none_of(b_.function().parameters, &ir::Parameter::is_output)) {
        source_.fail(kernel.result.name.span,
                     "'{}' has no output: return a value, or mark a parameter 'out' or 'inout'",
                     kernel.name());
    }
    const Rvalue returned = inline_function(kernel, args, kernel.result.name.span);
    if (!options_.is_library) check_uncalled_functions();

    deliver(result, {returned});
    for (std::size_t i = 0; i < args.size(); ++i) {
        if (role_of(kernel.parameters[i]) != Role::in && !args[i].reference)
            deliver(parameters[i], args[i]);
    }
    for (const auto& [parameter, place] : global_outputs) {
        if (!place.array) deliver(parameter, final_value(place, {}));
    }
}

std::uint32_t Translator::add_parameter(const Declaration& declaration, std::string_view name,
                                        Role role) {
    const Span span = declaration.name.span;
    const Type type = parameter_type(declaration);
    const auto& others = b_.function().parameters;
    const bool clashes = std::ranges::any_of(others, [&](const ir::Parameter& other) {
        return ir::owner_of(other.name) == name && other.is_input() == (role != Role::out) &&
               !other.of;
    });
    if (clashes) source_.fail(span, "the kernel already has a parameter called '{}'", name);
    const auto first = static_cast<std::uint32_t>(others.size());
    for (const auto& [path, leaf] : type.leaves()) {
        ir::Parameter parameter{std::string(name) + path, role, leaf.scalar()};
        const Type* element = &leaf;
        for (; element->is_whole(); element = &element->element()) ++parameter.whole_axes;
        parameter.width = element->components();
        parameter.has_row = !element->is_scalar();
        parameter.is_indexed = type.is_whole() || type.components() > longest_copied_row;
        for (const Type* axis = element; element->rank() > 1 && !axis->is_scalar();
             axis = &axis->element())
            parameter.row_shape.push_back(axis->length());
        b_.add_parameter(std::move(parameter));
    }
    if (declaration.reduction && type.has_fields())
        source_.fail(declaration.reduction.span, "a reduction is of numbers, and not of structs");
    if (declaration.reduction) add_reduction(declaration, first);
    return first;
}

void Translator::add_reduction(const Declaration& declaration, std::uint32_t output) {
    const Expr& call = declaration.reduction;
    ir::Parameter term = b_.parameter(output);
    if (term.is_indexed || term.type == DType::boolean) {
        source_.fail(call.span, "a reduction is of numbers, up to {} at once", longest_copied_row);
    }
    term.type = ir::promoted(term.type);
    const ReductionOptions options =
        read_reduction_options(source_, call.token, call.operands, [&](const Expr& expr) {
            const Rvalue value = translate(expr);
            return value.type.is_scalar() ? b_.known(value.parts[0]) : std::nullopt;
        });
    // With two sets of axes, each element would have to run twice.
    for (const graph::Draft::Cut& other : cuts_.draft.cuts) {
        if (std::get<graph::Reduce>(other.operation).axes == options.axes) continue;
        source_.fail(call.span,
                     "a function's reductions must all have the same axes, but '{}' has others",
                     other.name);
    }
    cuts_.draft.inner_outputs.push_back(b_.add_parameter(term));
    term.role = Role::in;
    cuts_.draft.shaped_by[output] = {cuts_.add(
        graph::Reduce{
            {reduction_named(call.token.text), term.type}, options.axes, options.keeps_axes},
        {cuts_.draft.inner_outputs.back()}, term)};
}

Translator::Place Translator::place_in_arrays(const Type& type, std::uint32_t& parameter) {
    if (type.has_fields()) {
        std::vector<Place> fields;
        for (const Type::Field& field : type.fields())
            fields.push_back(place_in_arrays(field.type, parameter));
        return gathered(type, std::move(fields));
    }
    Place place{.type = type, .start = b_.number(DType::int64, 0), .array = parameter};
    if (!type.is_whole()) {
        place.start = b_.supplied({.name = b_.parameter(parameter).name,
                                   .role = Role::offset,
                                   .type = DType::int64,
                                   .of = parameter});
    }
    ++parameter;
    return place;
}

Translator::Passed Translator::receive(const Declaration& declaration, std::uint32_t number) {
    const Span span = declaration.name.span;
    const Type type = parameter_type(declaration);
    const ir::Parameter first = b_.parameter(number);
    if (first.is_indexed) {
        Place place = place_in_arrays(type, number);
        if (first.role == Role::in) place.read_only = "is an array that is not 'inout'";
        if (first.role == Role::out) clear(place);
        return {{type, {}, span}, place};
    }
    Rvalue value = first_value(declaration, span);
    for (auto part = value.parts.begin(); first.is_input() && part != value.parts.end(); ++number) {
        for (int i = 0; i < b_.parameter(number).width; ++i, ++part)
            *part = b_.input(number, i, b_.type_of(*part));
    }
    return {value};
}

void Translator::deliver(std::uint32_t parameter, const Passed& passed) {
    const Rvalue& value = passed.value;
    for (std::size_t number = 0, i = 0; number < value.parts.size(); ++number, ++i) {
        if (std::cmp_equal(i, b_.parameter(parameter).width)) {
            ++parameter;
            i = 0;
        }
        ir::Value part = value.parts[number];
        for (graph::Draft::Cut& cut : cuts_.draft.cuts) {
            const auto totals = cuts_.draft.shaped_by.find(parameter);
            if (totals == cuts_.draft.shaped_by.end() || totals->second != cut.results) continue;
            std::get<graph::Reduce>(cut.operation).origin = b_.origin;
            b_.output(cut.operands[0], i, part);
            part =
                ir::narrow(b_, b_.input(cut.results[0], i, b_.type_of(part)), value.type.scalar());
        }
        if (!passed.assigned.empty()) {
            part = b_.apply(ir::Op::retain, {passed.assigned[number], part,
                                             b_.input(parameter, i, b_.type_of(part))});
        }
        b_.output(parameter, i, part);
    }
}

/// Translates them for their errors alone, into an arm that no branch takes.
void Translator::check_uncalled_functions() {
    std::set<std::string> signatures;
    for (const ast::Function& function : module_.functions | std::views::reverse) {
        std::vector<Passed> args;
        std::string signature(function.name());
        for (const Declaration& parameter : function.parameters) {
            const Type type = parameter_type(parameter);
            signature += " " + type.name();
            args.push_back({zero(type, parameter.name.span)});
        }
        if (!signatures.insert(signature).second) {
            source_.fail(function.result.name.span,
                         "'{}' is defined again below, with the same "
                         "parameters",
                         function.name());
        }
        // A whole array has no stand-in.
        if (called_.contains(&function) ||
            std::ranges::any_of(function.parameters, &Declaration::is_whole))
            continue;
        b_.arm([&] {
            inline_function(function, args, function.result.name.span);
            return ir::Values();
        });
    }
}

}  // namespace fw::lang
