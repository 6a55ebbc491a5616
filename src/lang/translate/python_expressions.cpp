// Python's own operators and built-in functions, and calls of the user's.
#include <utility>

#include "lang/translate/python.h"
#include "support/text.h"

namespace fw::lang {

Translator::Python::Python(Translator& translator) : t_(translator) {
    for (const ast::Function& function : t_.module_.functions)
        functions_[function.name()] = &function;
}

std::optional<Rvalue> Translator::Python::translate(const Expr& expr) {
    const std::vector<Expr>& operands = expr.operands;
    const auto side = [&](std::size_t i) { return [&, i] { return t_.translate(operands[i]); }; };
    switch (expr.kind) {
        case Kind::name: return lookup(expr);
        case Kind::text:
            return Rvalue{.type = kind_of("text"),
                          .span = expr.span,
                          .label = expr.token.text.substr(1, expr.token.text.size() - 2)};
        case Kind::list: {
            std::vector<Rvalue> items;
            for (const Expr& operand : operands) items.push_back(t_.translate(operand));
            return tuple_of(std::move(items), expr.span);
        }
        case Kind::prefix:
            if (!expr.token.is("~")) return std::nullopt;
            return call_builtin({"np.bitwise_not", expr.token.span}, expr);
        case Kind::chain:
            if (expr.operators[0].is("@")) return std::nullopt;
            return chain(expr);
        case Kind::conditional:
            return branch(expr.token, expr.span, test(operands[0]), side(1), side(2));
        case Kind::assign: return assign(expr);
        case Kind::member:
            if (expr.token.is("T")) return t_.transposed(operands[0], expr.span);
            return member(expr);
        case Kind::subscript: return subscript(expr);
        case Kind::call: return call(expr);
        case Kind::keyword:
            source_.fail(expr.span, "this function takes its arguments by position");
        default: return std::nullopt;
    }
}

Rvalue Translator::Python::lookup(const Expr& expr) {
    const Token& name = expr.token;
    if (activations_.size() == 1) used_inputs_.insert(name.text);
    for (const Bindings* visible : {&activation().names, &globals_}) {
        const auto known = visible->find(name.text);
        if (known != visible->end() && (known->second.value || known->second.slot != nullptr))
            return read(known->second, name);
    }
    if (name.is("None")) return {kind_of("None"), {}, expr.span};
    if (is_one_of(name.text, "True False np.inf np.nan")) return numpy_.constant(expr).value();
    source_.fail(name.span, "'{}' is read before it is assigned", name.text);
}

Rvalue Translator::Python::chain(const Expr& expr) {
    Shaped left = shaped(expr.operands[0]);
    for (std::size_t i = 0; i < expr.operators.size(); ++i) {
        const Token& symbol = expr.operators[i];
        const Expr& operand = expr.operands[i + 1];
        if (is_one_of(symbol.text, "and or")) {
            const auto same = [&] { return left.first; };
            const auto other = [&] { return t_.translate(operand); };
            const Test holds{numpy_.condition(left.first)};
            left.first = symbol.is("and") ? branch(symbol, operand.span, holds, other, same)
                                          : branch(symbol, operand.span, holds, same, other);
            continue;
        }
        const Shaped right = shaped(operand);
        left.first = binary(symbol, left, right,
                            {expr.span.begin, std::max(expr.span.begin, operand.span.end)});
        left.second.insert(right.second.begin(), right.second.end());
    }
    left.first.span = expr.span;
    return left.first;
}

Rvalue Translator::Python::binary(const Token& symbol, const Shaped& left, const Shaped& right,
                                  Span span) {
    if (is_one_of(symbol.text, "& | ^ << >>")) {
        want_integer(left);
        want_integer(right);
    }
    if (symbol.is("is")) {
        const bool is_same = is(left.first, "None") && is(right.first, "None");
        if (!is(right.first, "None"))
            source_.fail(symbol.span, "'is' compares only with None here; use '=='");
        return numpy_.constant({Kind::name, {is_same ? "True" : "False"}, span}).value();
    }
    return numpy_.binary(symbol.is("^") ? Token{"bitwise_xor", symbol.span} : symbol, left.first,
                         right.first, span);
}

Rvalue Translator::Python::whole_number(Int128 value, Span span) {
    return numpy_.literal({fmt::format("{}", value < 0 ? -value : value), span}, value < 0, span);
}

Rvalue Translator::Python::apply_named(std::string name, Rvalues args, Span span) {
    const Expr call{Kind::call, {std::move(name), span}, span, std::vector<Expr>(args.size())};
    std::optional<Rvalue> value = numpy_.call(call, args);
    if (!value) t_.refuse_function(call.token);
    return std::move(*value);
}

std::optional<Rvalue> Translator::Python::call(const Expr& expr) {
    Token name = expr.token;
    const bool is_variable = activation().names.contains(name.text);
    if (is_variable) {
        const Rvalue callee = lookup({Kind::name, name, name.span});
        if (!is(callee, "text")) {
            source_.fail(name.span,
                         "'{}' is not a function that is known when the kernel is compiled; make "
                         "it a global, or capture it",
                         name.text);
        }
        name.text = callee.label;
    }
    if (const auto own = functions_.find(name.text); own != functions_.end())
        return call_function(*own->second, expr);
    const bool is_pythons_own = name.text.starts_with("builtins.") ||
                                is_one_of(name.text, "math.floor math.ceil math.trunc") ||
                                name.text.starts_with("np.bitwise") ||
                                name.text.ends_with("_shift");
    return is_variable || is_pythons_own ? std::optional(call_builtin(name, expr)) : std::nullopt;
}

Rvalue Translator::Python::call_function(const ast::Function& function, const Expr& call) {
    const std::vector<Declaration>& parameters = function.parameters;
    std::vector<std::optional<Shaped>> given(parameters.size());
    for (std::size_t next = 0; const Expr& operand : call.operands) {
        const bool is_named = operand.kind == Kind::keyword;
        const auto is_its = [&](const Declaration& parameter) {
            return parameter.name.is(operand.token.text);
        };
        const std::size_t place =
            is_named ? std::ranges::find_if(parameters, is_its) - parameters.begin() : next++;
        if (place >= given.size() || given[place])
            source_.fail(operand.span, "'{}' has no parameter left for this argument",
                         function.name());
        given[place] = shaped(is_named ? operand.operands[0] : operand);
    }
    std::vector<Shaped> args;
    for (const Declaration& parameter : parameters) {
        const std::optional<Shaped>& own = given[args.size()];
        if (!own && !parameter.initializer)
            source_.fail(call.span, "'{}' is missing its argument '{}'", function.name(),
                         parameter.name.text);
        args.push_back(own ? *own : shaped(parameter.initializer));
    }
    Rvalue result = inline_function(function, &call, call.token.span, std::move(args));
    leave_function();
    result.span = call.span;
    return result;
}

Rvalue Translator::Python::inline_function(const ast::Function& function, const void* site,
                                           Span span, std::vector<Shaped> args) {
    if (std::ranges::count(t_.frames_, &function, &Frame::function) > 0)
        source_.fail(span, "'{}' calls itself; a kernel cannot recurse, so use a loop",
                     function.name());
    t_.frames_.push_back({.function = &function, .scopes = std::deque<Scope>(1)});
    t_.frame().returned = t_.new_flag();
    activations_.emplace_back();
    sites_.push_back(site);
    for (std::size_t i = 0; i < args.size(); ++i) {
        // What a caller has done is not seen, so a helper is the same wherever it is called.
        for_each_number(args[i].first, [](Rvalue& number) { number.written.clear(); });
        bind(function.parameters[i].name, args[i]);
    }
    ShapeSources outer = std::exchange(t_.sources_, {});
    const bool falls_through = t_.run_all(function.body).falls_through;
    t_.sources_ = std::move(outer);

    const Binding result = activation().result;
    if (!result.value && result.slot == nullptr) return {kind_of("None"), {}, span};
    Rvalue value = read(result, {"", activation().last_returned->span});
    if (falls_through && !is(value, "None"))
        source_.fail(function.end, "'{}' can end without returning a value", function.name());
    return value;
}

void Translator::Python::leave_function() {
    sites_.pop_back();
    activations_.pop_back();
    t_.frames_.pop_back();
}

Rvalue Translator::Python::call_builtin(const Token& name, const Expr& call) {
    std::vector<Rvalue> args;
    for (const Expr& operand : call.operands) {
        const Shaped arg = shaped(operand);
        if (name.text.starts_with("np.bitwise") || name.text.ends_with("_shift")) want_integer(arg);
        args.push_back(arg.first);
    }
    b_.origin = origin_of(name.span);
    std::optional<Rvalue> value = name.text.starts_with("np.")
                                      ? std::nullopt
                                      : call_pythons_own(unqualified(name.text), call, args);
    return value ? std::move(*value) : apply_named(name.text, args, call.span);
}

std::optional<Rvalue> Translator::Python::call_pythons_own(std::string_view name, const Expr& call,
                                                           Rvalues args) {
    const Span span = call.span;
    const auto takes = [&](std::string_view names, std::size_t arity) {
        if (is_one_of(name, names)) require_arity(source_, call, arity);
        return is_one_of(name, names);
    };
    const auto on = [&](std::string symbol, const Rvalue& a, const Rvalue& b) {
        return numpy_.binary({std::move(symbol), span}, a, b, span);
    };
    if (takes("int", 1)) return numpy_.truncated(args[0], span);
    if (takes("floor ceil trunc round", 1))
        return numpy_.truncated(apply_named(std::string(name), args, span), span);
    if (takes("float bool", 1)) {
        const DType real = args[0].strength == Rvalue::Strength::uniform
                               ? DType::float64
                               : typing_.dtype.value_or(DType::float64);
        Rvalue value = numpy_.convert(args[0], name == "bool" ? DType::boolean : real);
        value.strength = std::min(args[0].strength, Rvalue::Strength::weak);
        value.origin = Rvalue::Origin::computed;
        return value;
    }
    if (takes("len", 1))
        return is(args[0], "tuple") ? whole_number(std::ssize(args[0].items), span)
                                    : length_of(args[0], 0, span);
    if (takes("divmod", 2))
        return tuple_of({on("//", args[0], args[1]), on("%", args[0], args[1])}, span);
    if (is_one_of(name, "range enumerate zip reversed"))
        source_.fail(span, "{} is only for a 'for' loop here", name);
    if (!is_one_of(name, "min max sum any all")) return std::nullopt;

    const bool is_one = args.size() == 1 && is(args[0], "tuple");
    if (!is_one && (args.size() < 2 || !is_one_of(name, "min max")))
        source_.fail(span, "'{}' takes a tuple here; for an array write a loop, or use np.{}", name,
                     name);
    const Rvalues items = is_one ? args[0].items : args;
    if (items.empty()) source_.fail(span, "this tuple is empty");
    Rvalue total =
        is_one_of(name, "any all") ? apply_named("bool_", items.first(1), span) : items[0];
    for (const Rvalue& next : items.subspan(1)) {
        const std::array both{total, next};
        if (name == "sum") {
            total = on("+", total, next);
        } else if (is_one_of(name, "any all")) {
            total = apply_named(name == "any" ? "logical_or" : "logical_and", both, span);
        } else if (total.type.is_scalar() && next.type.is_scalar() && !is_float(total.scalar()) &&
                   !is_float(next.scalar())) {
            total = apply_named(std::string(name), both, span);
        } else {
            // A NaN is kept only if it comes first.
            total = numpy_.choose(
                on(name == "min" ? "<" : ">", next, total), [&] { return next; },
                [&] { return both[0]; }, span);
        }
    }
    return total;
}

}  // namespace fw::lang
