#include "lang/translator.h"

#include <algorithm>
#include <ranges>

#include "lang/limits.h"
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

Translator::Translator(const Source& source, const Unit& unit, const TranslationOptions& options)
    : source_(source), unit_(unit), options_(options), frames_(1) {
    b_.flags = options.flags;
    frame().scopes.emplace_back();
    for (const Definition& function : unit.functions) {
        functions_[function.name()].push_back(&function);
    }
}

const Definition& Translator::entry() const {
    if (unit_.functions.empty()) source_.fail({}, "the kernel has no function");
    if (options_.entry.empty()) {
        const auto main = functions_.find("main");
        return main != functions_.end() ? *main->second.back() : unit_.functions.back();
    }
    if (const auto named = functions_.find(options_.entry); named != functions_.end()) {
        return *named->second.back();
    }
    std::vector<std::string> names;
    for (const Definition& function : unit_.functions) names.emplace_back(function.name());
    fail(ErrorKind::argument, "the kernel has no function '{}'; it has {}{}", options_.entry,
         join(names), did_you_mean(options_.entry, names));
}

ir::Function Translator::run() && {
    const Definition& kernel = entry();
    std::vector<std::pair<std::uint32_t, Place>> global_outputs;
    for (const Declaration& global : unit_.globals) {
        if (global.direction == Direction::none) {
            declare(global);
            continue;
        }
        if (global.initializer) {
            source_.fail(global.initializer.span, "a parameter takes its value from the caller");
        }
        const std::uint32_t parameter = add_parameter(global, global.name.text, role_of(global));
        const Place& place = define(global, read_parameter(global, parameter));
        if (role_of(global) != Role::in) global_outputs.emplace_back(parameter, place);
    }
    for (const auto& [name, type] : {std::pair{"gl_Position", Type{DType::float32, 4}},
                                     std::pair{"gl_PointSize", Type{DType::float32}}}) {
        frame().scopes[0].emplace(name, allocate(type));
    }

    const std::uint32_t result =
        kernel.is_void() ? 0 : add_parameter(kernel.result, "result", Role::out);
    std::vector<std::uint32_t> parameters;
    std::vector<Operand> args;
    for (const Declaration& parameter : kernel.parameters) {
        parameters.push_back(add_parameter(parameter, parameter.name.text, role_of(parameter)));
        args.push_back(read_parameter(parameter, parameters.back()));
    }
    if (std::ranges::none_of(b_.function().parameters, &ir::Parameter::is_output)) {
        source_.fail(kernel.result.name.span,
                     "'{}' has no output: return a value, or mark a parameter 'out' or 'inout'",
                     kernel.name());
    }
    const Operand returned = inline_function(kernel, args, kernel.result.name.span);
    if (!options_.is_library) check_uncalled_functions();

    const auto output = [&](std::uint32_t parameter, const Operand& value) {
        for (std::size_t i = 0; i < value.parts.size(); ++i)
            b_.output(parameter, i, value.parts[i]);
    };
    output(result, returned);
    for (std::size_t i = 0; i < args.size(); ++i) {
        if (role_of(kernel.parameters[i]) != Role::in) output(parameters[i], args[i]);
    }
    for (const auto& [parameter, place] : global_outputs) output(parameter, read(place, {}));
    return std::move(b_).finish();
}

std::uint32_t Translator::add_parameter(const Declaration& declaration, std::string_view name,
                                        Role role) {
    const Span span = declaration.name.span;
    if (!declaration.lengths.empty() && !declaration.lengths[0]) {
        source_.fail(span, "whole-array parameters such as '{}[]' are not supported yet", name);
    }
    const Type type = type_of(declaration);
    if (type.lengths.size() + (type.width > 1 ? 1 : 0) > 1) {
        source_.fail(span, "an element can have one axis, but {} has more", type.name());
    }
    if (type.components() > most_row_components) {
        source_.fail(span, "an element can have up to {} numbers, but '{}' has {}",
                     most_row_components, name, type.components());
    }
    const auto& others = b_.function().parameters;
    const bool clashes = std::ranges::any_of(others, [&](const ir::Parameter& other) {
        return other.name == name && other.is_input() == (role != Role::out);
    });
    if (clashes) source_.fail(span, "the kernel already has a parameter called '{}'", name);
    return b_.add_parameter(
        {std::string(name), role, type.scalar, type.components(), !type.is_scalar()});
}

Operand Translator::read_parameter(const Declaration& declaration, std::uint32_t parameter) {
    Operand value = zero(type_of(declaration), declaration.name.span);
    if (role_of(declaration) == Role::out) return value;
    for (std::size_t i = 0; i < value.parts.size(); ++i) {
        value.parts[i] = b_.input(parameter, i, ir::promoted(value.type.scalar));
    }
    return value;
}

/// Translates them for their errors alone, into an arm that no branch takes.
void Translator::check_uncalled_functions() {
    std::set<std::string> signatures;
    for (const Definition& function : unit_.functions | std::views::reverse) {
        std::vector<Operand> args;
        std::string signature(function.name());
        for (const Declaration& parameter : function.parameters) {
            args.push_back(zero(type_of(parameter), parameter.name.span));
            signature += " " + args.back().type.name();
        }
        if (!signatures.insert(signature).second) {
            source_.fail(function.result.name.span,
                         "'{}' is defined again below, with the same "
                         "parameters",
                         function.name());
        }
        if (called_.contains(&function)) continue;
        b_.arm([&] {
            inline_function(function, args, function.result.name.span);
            return ir::Values();
        });
    }
}

Type Translator::type_of(const Declaration& declaration, std::optional<int> inferred_length) {
    std::optional<Type> type = type_named(declaration.type.text);
    if (!type) source_.fail(declaration.type.span, "only a function's result can be void");
    for (const Expr& length : declaration.lengths) {
        if (!length && (!inferred_length || type->is_array())) {
            source_.fail(length.span, "this array needs a length");
        }
        const std::int64_t count =
            length ? operators_.constant_integer(translate(length), "an array's length")
                   : inferred_length.value_or(0);
        if (count < 1 || count > most_components / type->components()) {
            source_.fail(length.span, "an array must have from 1 to {} numbers", most_components);
        }
        type->lengths.push_back(static_cast<int>(count));
    }
    return *type;
}

void Translator::declare(const Declaration& declaration) {
    const Expr& initializer = declaration.initializer;
    if (initializer.kind == Expr::Kind::list) {
        const Type type = type_of(declaration, static_cast<int>(initializer.operands.size()));
        define(declaration, initial_value(initializer, type));
    } else if (initializer) {
        const Operand value = translate(initializer);
        define(declaration, operators_.convert(value, type_of(declaration, value.type.length())));
    } else if (declaration.is_const) {
        source_.fail(declaration.name.span, "the constant '{}' needs a value",
                     declaration.name.text);
    } else {
        define(declaration, std::nullopt);
    }
}

/// As in C, what a list leaves out is zero.
Operand Translator::initial_value(const Expr& initializer, const Type& type) {
    if (initializer.kind != Expr::Kind::list)
        return operators_.convert(translate(initializer), type);
    if (std::ssize(initializer.operands) > type.length()) {
        source_.fail(initializer.operands[type.length()].span, "{} has room for only {}",
                     type.name(), count_of(type.length(), "value"));
    }
    Operand value = zero(type, initializer.span);
    auto next = value.parts.begin();
    for (const Expr& item : initializer.operands) {
        next = std::ranges::copy(initial_value(item, type.element()).parts, next).out;
    }
    return value;
}

const Translator::Place& Translator::define(const Declaration& declaration,
                                            const std::optional<Operand>& value) {
    const std::string_view name = declaration.name.text;
    Place place = value && declaration.is_const
                      ? hold(*value)
                      : allocate(value ? value->type : type_of(declaration));
    if (!value) clear(place);
    if (value && !declaration.is_const) write(place, *value);
    place.name = name;
    if (declaration.is_const) place.read_only = "is const";
    const auto [entry, is_new] = frame().scopes.back().emplace(name, std::move(place));
    if (!is_new) source_.fail(declaration.name.span, "'{}' is already declared here", name);
    return entry->second;
}

Translator::Place Translator::allocate(const Type& type) {
    const auto length = static_cast<std::uint32_t>(type.components());
    return {type, b_.add_local({ir::promoted(type.scalar), length}), integer(0)};
}

/// A place that is never assigned. Constants go in a table, whose reads the builder folds.
Translator::Place Translator::hold(const Operand& value) {
    ir::Local table{ir::promoted(value.type.scalar),
                    static_cast<std::uint32_t>(value.parts.size())};
    for (const ir::Value part : value.parts) {
        if (const auto constant = b_.known(part)) table.table.push_back(constant->bits);
    }
    const bool is_constant = table.table.size() == table.length;
    Place place = is_constant ? Place{value.type, b_.add_local(std::move(table)), integer(0)}
                              : allocate(value.type);
    if (!is_constant) write(place, value);
    place.read_only = "is not a variable";
    return place;
}

Operand Translator::zero(const Type& type, Span span) {
    return {type, ir::Values(type.components(), b_.number(ir::promoted(type.scalar), 0)), span};
}

void Translator::clear(const Place& place) {
    constexpr int longest_unrolled = 32;
    if (place.type.components() <= longest_unrolled) {
        write(place, zero(place.type, {}));
        return;
    }
    b_.loop({integer(0)}, {}, [&](const ir::Values& carried) {
        const ir::Term i = operators_.term(carried[0]);
        b_.exit_if((i == place.type.components()).value, {});
        b_.store(place.local, i.value, b_.number(ir::promoted(place.type.scalar), 0));
        return ir::Values{(i + 1).value};
    });
}

ir::Value Translator::address(const Place& place, int component) {
    const int offset = place.offsets.empty() ? component : place.offsets[component];
    return (operators_.term(place.start) + offset).value;
}

Operand Translator::read(const Place& place, Span span) {
    Operand value{place.type, {}, span};
    for (int i = 0; i < place.type.components(); ++i) {
        value.parts.push_back(b_.load(place.local, address(place, i)));
    }
    return value;
}

Operand Translator::write(const Place& place, const Operand& value) {
    Operand converted = operators_.convert(value, place.type);
    for (int i = 0; i < place.type.components(); ++i) {
        b_.store(place.local, address(place, i), converted.parts[i]);
    }
    return converted;
}

const Translator::Place* Translator::find(std::string_view name) const {
    for (const Frame* visible : {&frames_.back(), &frames_.front()}) {
        for (const Scope& scope : visible->scopes | std::views::reverse) {
            if (const auto entry = scope.find(name); entry != scope.end()) return &entry->second;
        }
    }
    return nullptr;
}

}  // namespace fw::lang
