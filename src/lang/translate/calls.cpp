#include <algorithm>
#include <array>

#include <functional>
#include "derive/sloped.h"
#include "lang/syntax/formula.h"
#include "lang/translate/translator.h"
#include "support/text.h"

namespace fw::lang {
namespace {

using ir::Op;

bool is_written_back(const Declaration& parameter) {
    return parameter.direction == Direction::out || parameter.direction == Direction::inout;
}

/// An array passed whole is not converted, but may have any length where none is given.
bool accepts(const Type& parameter, const Type& given) {
    if (!parameter.is_whole()) return parameter.has_shape_of(given);
    const Type& element = parameter.element();
    return given.is_array() &&
           (element.is_whole() ? accepts(element, given.element()) : element == given.element());
}

/// Overloads are ranked by the sum of this over their parameters.
int conversion_cost(const Rvalue& arg, DType to) {
    const DType from = arg.type.scalar();
    if (from == to) return 0;
    if (arg.is_flexible() && to == DType::float64) return 1;
    const int steps = static_cast<int>(to) - static_cast<int>(from);
    return steps > 0 ? 1 + steps : 100 - steps;
}

}  // namespace

Rvalue Translator::call(const Expr& expr) {
    const std::string_view name = expr.token.text;
    const auto helpers = functions_.find(name);
    std::vector<const ast::Function*> overloads;
    if (helpers != functions_.end()) {
        std::ranges::copy_if(
            helpers->second, std::back_inserter(overloads),
            [&](const auto* helper) { return helper->parameters.size() == expr.operands.size(); });
    }
    if (!overloads.empty()) return call_helper(expr, overloads);
    if (const std::optional<Type> type = struct_named(expr.token))
        return construct_struct(*type, expr);
    if (auto value = call_special(expr)) return std::move(*value);

    std::vector<Rvalue> args;
    for (const Expr& operand : expr.operands) args.push_back(translate(operand));
    b_.origin = origin_of(expr.token.span);
    if (auto value = operators_->call(expr, args)) return std::move(*value);
    if (helpers != functions_.end()) {
        require_arity(source_, expr, helpers->second[0]->parameters.size());
    }
    refuse_function(expr.token);
}

void Translator::refuse_function(const Token& name) const {
    if (c_ != nullptr) refuse_if_it_draws(source_, name);
    const std::string_view word = unqualified(name.text);
    std::vector<std::string> known = operators_->function_names();
    for (const auto& [helper, overloads] : functions_) known.emplace_back(helper);
    known.insert(known.end(),
                 {"index", "size", "random_uniform", "random_normal", "interp", "frexp", "grad"});
    std::string hint = did_you_mean(word, known);
    if (find(word) != nullptr) hint = "; a product needs its '*'";
    if (word == "ln") hint = "; did you mean 'log'?";
    if (is_one_of(word, "int float double"))
        hint =
            fmt::format("; a cast names its size, as in {}64(x)", word == "int" ? "int" : "float");
    source_.fail(name.span, "unknown function '{}'{}", name.text, hint);
}

/// The built-ins that need more than their arguments' values.
std::optional<Rvalue> Translator::call_special(const Expr& expr) {
    const Token& name = expr.token;
    if (is_one_of(name.text, c_ != nullptr ? "index index64 size" : "index size"))
        return position(expr);
    if (is_one_of(name.text, "random_uniform random_normal")) return random(expr);
    if (unqualified(name.text) == "interp") return interpolate(expr);
    if (lambda_ != nullptr && name.text.starts_with("np.") &&
        is_one_of(unqualified(name.text), formula_reductions))
        return reduce(expr);
    return c_ != nullptr ? call_c_special(expr) : call_python_special(expr);
}

Rvalue Translator::position(const Expr& call) {
    std::optional<int> axis;
    if (!call.operands.empty()) {
        require_arity(source_, call, 1);
        const auto given = operators_->constant_integer(translate(call.operands[0]), "the axis");
        axis = static_cast<int>(std::clamp<std::int64_t>(given, INT32_MIN, INT32_MAX));
    }
    Rvalue value = operators_->position(call.token, axis, call.span);
    sources_.insert(b_[value.parts[0]].ref);
    return value;
}

Rvalue Translator::random(const Expr& call) {
    require_arity(source_, call, 2);
    const std::array args{translate(call.operands[0]), translate(call.operands[1])};
    const ir::Value element = launch_value(b_, ir::Role::index, std::nullopt, DType::int64);
    sources_.insert(b_[element].ref);
    return operators_->random(call, args, operators_->term(element));
}

std::optional<Rvalue> Translator::call_c_special(const Expr& expr) {
    const Token& name = expr.token;
    if (name.is("clamped")) return clamped(expr);
    if (name.is("print")) return print(expr);
    if (is_one_of(name.text, "atomicAdd atomicMin atomicMax")) return atomic(expr);
    if (name.is("frexp")) {
        require_arity(source_, expr, 2);
        const Rvalue x = translate(expr.operands[0]);
        const auto part = [&](ir::Term (*compute)(Terms)) {
            return c_->on_components({&x, 1}, DType::float32, expr.span, compute);
        };
        write(assignable(expr.operands[1]), part(ir::binary_exponent));
        return part(derive::binary_fraction);
    }
    if (name.is("modf")) {
        require_arity(source_, expr, 2);
        const Rvalue x = translate(expr.operands[0]);
        const auto on_x = [&](FunctionRef<ir::Term(Terms)> compute) {
            return c_->on_components({&x, 1}, DType::float32, expr.span, compute);
        };
        write(assignable(expr.operands[1]), on_x([](Terms a) { return apply(Op::trunc, a[0]); }));
        return on_x([](Terms a) {
            const ir::Term whole = apply(Op::trunc, a[0]);
            return apply(Op::copysign, select(whole == a[0], a[0].number(0), a[0] - whole), a[0]);
        });
    }
    return options_.is_library ? call_library_special(expr) : std::nullopt;
}

std::optional<Rvalue> Translator::call_library_special(const Expr& expr) {
    // run_if sees the name.
    if (expr.token.is("unlikely")) return translate(expr.operands[0]);
    struct Special {
        std::string_view name;
        Op op;
        ir::Flags flags = {};
    };
    constexpr std::array specials{Special{"mad", Op::fma, {.contract = true}},
                                  Special{"rsqrt_guess", Op::rsqrt_guess},
                                  Special{"inverse_guess", Op::inverse_guess},
                                  Special{"rough_div", Op::div, {.unchecked = true}},
                                  Special{"rough_sqrt", Op::sqrt, {.unchecked = true}}};
    const auto* special = std::ranges::find(specials, expr.token.text, &Special::name);
    if (special == specials.end()) return std::nullopt;
    std::vector<Rvalue> args;
    for (const Expr& operand : expr.operands) args.push_back(translate(operand));
    const ir::FlagScope flags(b_, special->flags);
    const Builtin builtin{special->name, info(special->op).operands, special->op};
    return c_->on_components(args, DType::float32, expr.span, builtin);
}

Rvalue Translator::call_helper(const Expr& expr,
                               const std::vector<const ast::Function*>& overloads) {
    // Each argument is evaluated once, so one that may be written back is kept as a place.
    std::vector<Passed> args;
    std::vector<std::optional<Place>> places;
    for (const Expr& operand : expr.operands) {
        const auto may_be = [&](auto kind) {
            return std::ranges::any_of(overloads, [&](const ast::Function* overload) {
                return std::invoke(kind, overload->parameters[args.size()]);
            });
        };
        const bool needs_place = may_be(is_written_back) || may_be(&Declaration::is_whole);
        const auto& place =
            places.emplace_back(needs_place ? std::optional(place_of(operand)) : std::nullopt);
        if (may_be(&Declaration::is_whole) && place->type.is_array()) {
            args.push_back({{place->type, {}, operand.span}, place});
        } else if (place) {
            const ir::FlagScope flags(b_, flags_for_update(*place));
            args.push_back({read(*place, operand.span)});
        } else {
            args.push_back({translate(operand)});
        }
    }
    const ast::Function& helper = choose(expr, overloads, args);
    for (std::size_t i = 0; i < args.size(); ++i) {
        if (args[i].reference && !helper.parameters[i].is_whole())
            args[i] = {read(*places[i], args[i].value.span)};
    }
    Rvalue result = inline_function(helper, args, expr.token.span);
    for (std::size_t i = 0; i < args.size(); ++i) {
        const std::optional<Place>& place = places[i];
        if (!place || !is_written_back(helper.parameters[i])) continue;
        if (!place->read_only.empty()) {
            source_.fail(expr.operands[i].span, "this {}, but '{}' writes to its parameter '{}'",
                         place->read_only, helper.name(), helper.parameters[i].name.text);
        }
        if (!args[i].reference) write(*place, args[i].value, args[i].assigned);
    }
    result.span = expr.span;
    return result;
}

const ast::Function& Translator::choose(const Expr& expr,
                                        const std::vector<const ast::Function*>& overloads,
                                        const std::vector<Passed>& args) {
    if (overloads.size() == 1) return *overloads[0];
    constexpr int no_match = 1 << 20;
    std::vector<int> costs;
    frames_.emplace_back();  // A parameter's length must not see the caller's variables.
    for (const ast::Function* overload : overloads) {
        std::int64_t cost = 0;
        for (std::size_t i = 0; i < args.size(); ++i) {
            const Type type = parameter_type(overload->parameters[i]);
            cost += accepts(type, args[i].value.type)
                        ? conversion_cost(args[i].value, type.scalar())
                        : no_match;
        }
        costs.push_back(static_cast<int>(std::min<std::int64_t>(cost, no_match)));
    }
    frames_.pop_back();
    const auto best = std::ranges::min_element(costs);
    if (*best < no_match && std::ranges::count(costs, *best) == 1) {
        return *overloads[best - costs.begin()];
    }
    std::vector<std::string> types;
    for (const Passed& arg : args) types.push_back(arg.value.type.name());
    source_.fail(expr.token.span, "{} version of '{}' takes ({})",
                 *best == no_match ? "no" : "more than one", expr.token.text, join(types));
}

Rvalue Translator::inline_function(const ast::Function& function, std::vector<Passed>& args,
                                   Span span) {
    if (std::ranges::find(frames_, &function, &Frame::function) != frames_.end()) {
        source_.fail(span, "'{}' calls itself; a kernel cannot recurse, so use a loop",
                     function.name());
    }
    called_.insert(&function);
    frames_.push_back({.function = &function, .scopes = std::deque<Scope>(1)});
    std::vector<Type> types;
    for (const Declaration& parameter : function.parameters)
        types.push_back(parameter_type(parameter));
    if (!function.is_void()) frame().result = allocate(type_of(function.result));
    frame().returned = new_flag();

    std::vector<Place> places;
    for (std::size_t i = 0; i < args.size(); ++i) {
        const Declaration& parameter = function.parameters[i];
        const Rvalue& given = args[i].value;
        if (types[i].is_whole() && !accepts(types[i], given.type))
            source_.fail(given.span, "expected {}, but this is {}", types[i].name(),
                         given.type.name());
        if (args[i].reference) {
            Place shared = *args[i].reference;
            if (!is_written_back(parameter)) shared.read_only = "is an array that is not 'inout'";
            if (!shared.read_only.empty() && is_written_back(parameter)) {
                source_.fail(given.span, "this {}, but '{}' writes to its parameter '{}'",
                             shared.read_only, function.name(), parameter.name.text);
            }
            places.push_back(name_place(parameter, shared));
            continue;
        }
        Rvalue value = operators_->convert(given, types[i]);
        value.written.clear();
        // A const parameter is never a table: its value must not decide what compiles.
        Declaration variable = parameter;
        variable.is_const = false;
        const Place& place = define(
            variable, parameter.direction == Direction::out ? first_value(parameter, span) : value);
        watch_assignments(parameter);
        places.push_back(place);
        if (parameter.is_const) frame().scopes[0].at(parameter.name.text).read_only = "is const";
    }
    if (run_all(function.body).falls_through && !function.is_void()) {
        source_.fail(function.end, "'{}' can end without returning a value", function.name());
    }
    for (std::size_t i = 0; i < args.size(); ++i) {
        if (is_written_back(function.parameters[i]) && !args[i].reference)
            args[i] = final_value(places[i], args[i].value.span);
    }
    Rvalue result = frame().result ? read(*frame().result, span) : Rvalue{Type(), {}, span};
    frames_.pop_back();
    return result;
}

}  // namespace fw::lang
