#include <functional>
#include <utility>

#include "lang/translate/python.h"
#include "support/text.h"

namespace fw::lang {

using ir::Term;

struct Translator::Python::Iteration {
    Rvalue first;
    /// It is never reached.
    Rvalue end;
    Rvalue step;
    std::function<Rvalue(const Rvalue& counter)> item = std::identity();
    /// It counts 0, 1, 2 and so on.
    bool is_plain = true;
};

std::optional<Translator::Exits> Translator::Python::run(const Statement& statement) {
    switch (statement.kind) {
        case Statement::Kind::expression:
            if (statement.value.kind == Kind::call && statement.value.token.is("assert"))
                return run_assertion(statement.value);
            if (statement.value) t_.with_sources(statement.value);
            return Exits();
        case Statement::Kind::block: return t_.run_all(statement.body);
        case Statement::Kind::if_: return run_if(statement);
        case Statement::Kind::for_: return run_while(statement);
        case Statement::Kind::each: return run_each(statement);
        case Statement::Kind::return_: return run_return(statement);
        default: return std::nullopt;
    }
}

void Translator::Python::leave_straight_code(Span span) {
    t_.is_straight_ = false;
    first_effect_ = first_effect_.value_or(span);
}

Translator::Exits Translator::Python::run_if(const Statement& statement) {
    const Test condition = test(statement.value);
    if (const auto known = b_.known(condition.holds))
        return t_.run(statement.body[known->bits != 0 ? 0 : 1]);
    return merging(statement, [&](FunctionRef<void()> /*meet*/) {
        Exits all{.falls_through = false};
        const auto arm = [&](const Statement& body, const Test& facts) {
            return b_.arm([&] {
                assuming(facts, [&] {
                    const Exits exits = t_.run(body);
                    all.merge(exits, all.falls_through || exits.falls_through);
                });
                return ir::Values();
            });
        };
        ir::Block if_true = arm(statement.body[0], condition);
        b_.branch(condition.holds, std::move(if_true), arm(statement.body[1], {condition.holds}));
        return all;
    });
}

Translator::Exits Translator::Python::run_while(const Statement& statement) {
    return merging(statement, [&](FunctionRef<void()> meet) {
        const Bindings outside = activation().names;
        const auto enter = [&] {
            meet();
            const Test goes_on = test(statement.value);
            b_.exit_if((~numpy_.term(goes_on.holds)).value, {});
            Bindings narrowed;
            assuming(goes_on, [&] { narrowed = activation().names; });
            activation().names = std::move(narrowed);
            return goes_on.holds != b_.boolean(true);
        };
        const Exits exits = t_.run_loop(enter, statement.body[1], [] { return false; });
        activation().names = outside;
        return exits;
    });
}

Translator::Python::Iteration Translator::Python::range_of(const Expr& call) {
    const std::size_t count = call.operands.size();
    if (count < 1 || count > 3) source_.fail(call.span, "range takes from 1 to 3 arguments");
    std::vector<Rvalue> bounds;
    if (count == 1) bounds.push_back(whole_number(0, call.span));
    for (const Expr& operand : call.operands) {
        const Shaped bound = shaped(operand);
        require_integer(bound, "a bound of range");
        bounds.push_back(numpy_.truncated(bound.first, operand.span));
    }
    if (count < 3) bounds.push_back(whole_number(1, call.span));
    b_.check(numpy_.condition(bounds[2]), source_.annotate(call.span, "the step of range is 0"));
    return {.first = bounds[0], .end = bounds[1], .step = bounds[2], .is_plain = count == 1};
}

Translator::Python::Iteration Translator::Python::iteration_of(const Expr& iterable) {
    const Span span = iterable.span;
    const std::string_view name =
        iterable.kind == Kind::call ? std::string_view(iterable.token.text) : "";
    const auto on = [&](std::string symbol, const Rvalue& a, const Rvalue& b) {
        return numpy_.binary({std::move(symbol), span}, a, b, span);
    };
    if (name == "builtins.range") return range_of(iterable);
    if (!is_one_of(name, "builtins.enumerate builtins.zip builtins.reversed")) {
        const Rvalue sequence = t_.translate(iterable);
        if (!is(sequence, "tuple")) require_axes(sequence, 1, span);
        return {whole_number(0, span),
                is(sequence, "tuple") ? whole_number(std::ssize(sequence.items), span)
                                      : length_of(sequence, 0, span),
                whole_number(1, span),
                [=, this](const Rvalue& place) { return item(sequence, {place, {}}, span); }};
    }
    if (name != "builtins.zip" || iterable.operands.empty()) require_arity(source_, iterable, 1);
    std::vector<Iteration> all;
    for (const Expr& operand : iterable.operands) {
        Iteration own = iteration_of(operand);
        if (!own.is_plain) {
            // As many as it takes to pass the end.
            const Rvalue count =
                numpy_.unary({"-", span}, on("//", on("-", own.first, own.end), own.step), span);
            own = {whole_number(0, span), count, whole_number(1, span),
                   [=, this](const Rvalue& place) {
                       return numpy_.binary({"+", span}, own.first,
                                            numpy_.binary({"*", span}, place, own.step, span),
                                            span);
                   }};
        }
        all.push_back(std::move(own));
    }
    Iteration joint = all[0];
    if (name == "builtins.reversed") {
        return {on("-", joint.end, joint.step), whole_number(-1, span), whole_number(-1, span),
                joint.item, false};
    }
    for (const Iteration& own : all)
        joint.end = apply_named("minimum", std::array{joint.end, own.end}, span);
    joint.item = [=](const Rvalue& place) {
        std::vector<Rvalue> items(name == "builtins.enumerate" ? 1 : 0, place);
        for (const Iteration& own : all) items.push_back(own.item(place));
        return tuple_of(std::move(items), span);
    };
    return joint;
}

Translator::Exits Translator::Python::run_each(const Statement& statement) {
    t_.sources_.clear();
    const Iteration items = iteration_of(statement.value);
    const ShapeSources sources = t_.sources_;
    const Interval first = numpy_.range_of(items.first);
    const Interval end = numpy_.range_of(items.end);
    const Interval step = numpy_.range_of(items.step);
    // Within the body, and then with the step that ends the loop.
    Interval inside = first.hull(end);
    if (step.low >= 0)
        inside = Interval{first.low, std::max(first.low, end.high - 1)}.drawn_from(first, end);
    if (step.high <= 0)
        inside = Interval{std::min(first.high, end.low + 1), first.high}.drawn_from(first, end);
    Rvalue counter{.type = DType::int64,
                   .span = statement.step.span,
                   .strength = Rvalue::Strength::weak,
                   .origin = Rvalue::Origin::computed};
    counter.range = Interval{inside.low + std::min<Int128>(step.low, 0),
                             inside.high + std::max<Int128>(step.high, 0)}
                        .hull(first)
                        .hull(end)
                        .hull(step);
    const DType word = counter.range->fits(DType::int32) ? DType::int32 : typing_.widest_integer;
    counter.range = inside.within(word);
    const auto in_word = [&](const Rvalue& x) {
        return numpy_.term(numpy_.convert(x, word).parts[0]);
    };
    const Term last = in_word(items.end);
    const Term stride = in_word(items.step);
    const Place place = t_.allocate(word);
    b_.store(place.local, place.start, in_word(items.first).value);

    return merging(statement, [&](FunctionRef<void()> meet) {
        const auto enter = [&] {
            meet();
            const Term at = numpy_.term(b_.load(place.local, place.start));
            const Term rises =
                step.low >= 0 || step.high <= 0 ? at.with(b_.boolean(step.low >= 0)) : stride > 0;
            b_.exit_if((~select(rises, at < last, last < at)).value, {});
            counter.parts = {at.value};
            t_.sources_ = sources;
            const Rvalue item = items.item(counter);
            assign(statement.step, {item, t_.sources_});
            return true;
        };
        return t_.run_loop(enter, statement.body[0], [&] {
            b_.store(place.local, place.start, (numpy_.term(counter.parts[0]) + stride).value);
            return false;
        });
    });
}

Translator::Exits Translator::Python::run_return(const Statement& statement) {
    const Shaped value = statement.value ? t_.with_sources(statement.value)
                                         : Shaped{{kind_of("None"), {}, statement.token.span}, {}};
    Activation& own = activation();
    own.last_returned = &statement.value;
    if (!own.slots && own.result.slot == nullptr) {
        own.result = {t_.named(statement.token, value.first, value.second)};
    } else {
        if (own.result.slot == nullptr) own.result = {.slot = &new_slot(t_.frame().function, "")};
        store(*own.result.slot, value);
    }
    t_.set_flag(t_.frame().returned, true);
    return {.falls_through = false, .returns = true};
}

Translator::Exits Translator::Python::run_assertion(const Expr& call) {
    require_arity(source_, call, 2);
    const ir::Value holds = test(call.operands[0]).holds;
    if (holds != b_.boolean(true)) leave_straight_code(call.span);
    b_.check(holds, source_.annotate(call.span, t_.translate(call.operands[1]).label));
    return {.falls_through = holds != b_.boolean(false)};
}

Rvalue Translator::Python::assign(const Expr& expr) {
    const Expr& target = expr.operands[0];
    ir::Flags flags = b_.flags;
    // What one statement reads on its way to writing an array may have to be atomic.
    flags.updates = target.kind == Kind::subscript || target.kind == Kind::member;
    const ir::FlagScope scope(b_, flags);
    if (!expr.token.is("=")) return update(expr);
    const Shaped value = shaped(expr.operands[1]);
    assign(target, value);
    return value.first;
}

void Translator::Python::assign(const Expr& target, const Shaped& given) {
    const auto& [value, sources] = given;
    if (target.kind == Kind::name) return bind(target.token, given);
    if (target.kind != Kind::list) return write(target, t_.translate(target), value);
    const std::size_t count = target.operands.size();
    // The lengths of an array are as many as it turns out to need.
    if (!is(value, "tuple") || !value.label.empty()) {
        if (!is(value, "tuple") && !is(value, "array")) require_axes(value, 1, value.span);
        if (is(value, "tuple") && value.items.size() < count) {
            inferred_.uses[value.label].rank += static_cast<int>(count - value.items.size());
            throw Inference::Restart();
        }
    }
    if (is(value, "array")) {
        leave_straight_code(target.span);
        const Rvalue wanted = whole_number(static_cast<Int128>(count), target.span);
        b_.check(
            numpy_.binary({"=="}, length_of(value, 0, value.span), wanted, value.span).parts[0],
            source_.annotate(target.span, fmt::format("the array does not have {} to unpack",
                                                      count_of(count, "value"))));
    } else if (value.items.size() != count) {
        source_.fail(target.span, "{} cannot be unpacked into {}",
                     count_of(value.items.size(), "value"), count_of(count, "name"));
    }
    for (std::size_t i = 0; i < count; ++i) {
        const Shaped place{whole_number(static_cast<Int128>(i), target.span), {}};
        assign(target.operands[i], {item(value, place, value.span), sources});
    }
}

Rvalue Translator::Python::update(const Expr& expr) {
    const Expr& target = expr.operands[0];
    const Shaped before = shaped(target);
    const Shaped amount = shaped(expr.operands[1]);
    Token symbol = expr.token;
    symbol.text.pop_back();
    Shaped after{{}, before.second};
    after.second.insert(amount.second.begin(), amount.second.end());
    const Type& type = before.first.type;
    if (target.kind != Kind::name && is_one_of(symbol.text, "+ -") && type.is_scalar() &&
        is_integer(type.scalar()) && amount.first.type.is_scalar() &&
        !is_float(amount.first.scalar())) {
        // In the array's own type, as NumPy's is, which can be one atomic.
        const Term old = numpy_.term(before.first.parts[0]);
        const Term step = numpy_.term(numpy_.convert(amount.first, old.type()).parts[0]);
        after.first = numpy_.scalar((symbol.is("+") ? old + step : old - step).value, expr.span);
    } else {
        after.first = binary(symbol, before, amount, expr.span);
    }
    target.kind == Kind::name ? bind(target.token, after)
                              : write(target, before.first, after.first);
    return after.first;
}

}  // namespace fw::lang
