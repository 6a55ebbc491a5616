// grad(y, x) in formulas. It only marks what derive/derivatives.h then computes.
#include <algorithm>

#include "derive/rules.h"
#include "lang/translate/times.h"
#include "lang/translate/translator.h"

namespace fw::lang {
namespace {

void find_variables(const Expr& expr, std::set<std::string, std::less<>>& found) {
    if (expr.kind == Kind::call && expr.token.is("grad") && expr.operands.size() == 2)
        found.insert(expr.operands[1].token.text);
    for (const Expr& operand : expr.operands) find_variables(operand, found);
}

/// Of the same type, with that one part, which no later sum may fuse with.
Rvalue with_part(Rvalue model, ir::Value part) {
    model.parts = {part};
    model.written.clear();
    model.twin.clear();
    model.origin = Rvalue::Origin::computed;
    return model;
}

}  // namespace

void Translator::find_variables_of(const ast::Function& kernel) {
    for (const Statement& statement : kernel.body) {
        for (const Declaration& declaration : statement.declarations)
            find_variables(declaration.initializer, variables_);
    }
    for (const Expr& output : kernel.outputs) find_variables(output, variables_);
}

Rvalue Translator::as_real(const Rvalue& value) {
    if (!value.type.is_scalar() || time_type_of(value))
        source_.fail(value.span, "a derivative is of a real number and by one, but this is {}",
                     value.type.name());
    if (is_float(value.scalar())) return value;
    Rvalue one = operators_->scalar(b_.number(DType::float64, 1), value.span);
    one.strength = Rvalue::Strength::uniform;
    return operators_->binary({"/", value.span}, value, one, value.span);
}

Rvalue Translator::as_variable(const Rvalue& value) {
    const Rvalue real = as_real(value);
    return with_part(real, b_.mark(ir::Op::variable, real.parts));
}

Rvalue Translator::derivative(const Expr& call) {
    require_arity(source_, call, 2);
    const Expr& by = call.operands[1];
    if (by.kind != Kind::name || !variables_.contains(by.token.text) ||
        find(by.token.text) == nullptr)
        source_.fail(by.span,
                     "a derivative is by an input, or by a name that the formula has defined");
    const Rvalue y = as_real(translate(call.operands[0]));
    const Rvalue x = translate(by);
    return with_part(y, b_.mark(ir::Op::derivative, {y.parts[0], x.parts[0]}));
}

// np.pullback(a, b, g, h, power(), 0, 1) is h times the derivative by b, of g times the derivative
// of power(a, b) by a. In np.plain_pullback, 0 times an infinite derivative is NaN.
Rvalue Translator::pullback(const Expr& call) {
    const auto name = std::ranges::find_if(call.operands, [](const Expr& own) {
        return own.kind == Kind::call && own.operands.empty();
    });
    if (name == call.operands.end()) source_.fail(call.span, "there is no function 'np.pullback'");
    const std::span<const Expr> places(name + 1, call.operands.end());
    std::vector<Rvalue> args;
    for (const Expr& operand : std::span(call.operands.begin(), name))
        args.push_back(translate(operand));
    std::vector<ir::Value> variables(places.size());
    // The outermost must see through the others.
    for (std::size_t i = places.size(); i-- > 0;) {
        Rvalue& own = args.at(std::stoul(places[i].token.text));
        own = with_part(own, variables[i] = b_.mark(ir::Op::variable, own.parts));
    }
    const std::size_t arity = args.size() - places.size();
    const Expr function{
        Kind::call,
        {"np." + name->token.text, call.span},
        call.span,
        {call.operands.begin(), call.operands.begin() + static_cast<std::ptrdiff_t>(arity)}};
    Rvalue value = operators_->call(function, std::span(args).first(arity)).value();
    for (std::size_t i = 0; i < places.size(); ++i) {
        const ir::Term slope{&b_, b_.mark(ir::Op::derivative, {value.parts[0], variables[i]})};
        const ir::Term weight = slope.with(args[arity + i].parts[0]).to(slope.type());
        value = with_part(
            value, (call.token.is("np.pullback") ? derive::weighted(weight, slope) : weight * slope)
                       .value);
    }
    return value;
}

}  // namespace fw::lang
