#include "lang/translate/reduction_options.h"
#include <algorithm>
#include <set>
#include "support/text.h"

namespace fw::lang {

ReductionOptions read_reduction_options(const Source& source, const Token& function,
                                        std::span<const Expr> arguments,
                                        FunctionRef<std::optional<Scalar>(const Expr&)> constant) {
    std::vector<std::string> known{"axis", "keepdims"};
    if (is_one_of(unqualified(function.text), "std var")) known.emplace_back("ddof");
    ReductionOptions options{.is_running = unqualified(function.text).starts_with("cum")};
    if (options.is_running) known.pop_back();
    std::set<std::string_view> seen;
    for (const Expr& argument : arguments) {
        const bool is_named = argument.kind == Expr::Kind::keyword;
        const std::string_view name = is_named ? std::string_view(argument.token.text) : "axis";
        const Expr& value = is_named ? argument.operands[0] : argument;
        if (std::ranges::count(known, name) == 0) {
            source.fail(argument.token.span, "'{}' has no '{}'; it takes {}{}", function.text, name,
                        join(known), did_you_mean(name, known));
        }
        if (!seen.insert(name).second) source.fail(argument.span, "'{}' is given twice", name);
        const auto whole = [&](const Expr& expr) {
            const auto number = constant(expr);
            const auto narrow = number ? number->to(DType::int32) : std::nullopt;
            if (!narrow) source.fail(expr.span, "'{}' must be a whole constant", name);
            return static_cast<int>(narrow->as_signed());
        };
        if (name == "keepdims") {
            options.keeps_axes = whole(value) != 0;
        } else if (name == "ddof") {
            options.ddof = whole(value);
        } else if (!value.token.is("None")) {
            if (options.is_running && value.kind == Expr::Kind::list)
                source.fail(value.span, "'{}' takes one axis, or None", function.text);
            options.axes.emplace();
            for (const Expr& axis : value.kind == Expr::Kind::list ? std::span(value.operands)
                                                                   : std::span(&value, 1)) {
                options.axes->push_back(whole(axis));
            }
        }
    }
    return options;
}

graph::Combiner::Kind reduction_named(std::string_view name) {
    using enum graph::Combiner::Kind;
    return name.ends_with("min") ? min : (name.ends_with("max") ? max : sum);
}

}  // namespace fw::lang
