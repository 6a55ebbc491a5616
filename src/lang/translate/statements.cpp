#include <algorithm>
#include <utility>

#include "lang/translate/python.h"

namespace fw::lang {

using ir::Term;

void Translator::Exits::merge(const Exits& other, bool falls) {
    *this = {falls, breaks || other.breaks, continues || other.continues, returns || other.returns};
}

Translator::Exits Translator::run(const Statement& statement) {
    const Nesting level(depth_, source_, statement.token.span);
    if (const auto exits = python_ ? python_->run(statement) : std::nullopt) return *exits;
    if (statement.kind != Statement::Kind::declare) is_straight_ = false;
    switch (statement.kind) {
        case Statement::Kind::expression:
            if (statement.value) translate(statement.value);
            return {};
        case Statement::Kind::declare:
            for (const Declaration& declaration : statement.declarations) declare(declaration);
            return {};
        case Statement::Kind::block: return run_scoped(statement);
        case Statement::Kind::if_: return run_if(statement);
        case Statement::Kind::for_:
        case Statement::Kind::do_: return run_loop(statement);
        case Statement::Kind::switch_: return run_switch(statement);
        case Statement::Kind::label:
            source_.fail(statement.token.span, "'{}' must be directly inside a switch",
                         statement.token.text);
        default: return run_jump(statement);
    }
}

Translator::Exits Translator::run_scoped(const Statement& statement) {
    frame().scopes.emplace_back();
    const Exits exits =
        statement.kind == Statement::Kind::block ? run_all(statement.body) : run(statement);
    frame().scopes.pop_back();
    return exits;
}

Translator::Exits Translator::run_all(std::span<const Statement> statements) {
    Exits all;
    // What Python never reaches need not make sense for these types.
    const auto goes_on = [&] { return !statements.empty() && (all.falls_through || !python_); };
    while (goes_on()) {
        // One guard covers everything up to the next statement that may jump.
        when((~operators_->term(jumped(all))).value, [&] {
            for (Exits last; goes_on() && !last.jumps();) {
                last = run(statements.front());
                statements = statements.subspan(1);
                all.merge(last, all.falls_through && last.falls_through);
            }
        });
    }
    return all;
}

Translator::Exits Translator::run_if(const Statement& statement) {
    const ir::Value condition = operators_->condition(translate(statement.value));
    Exits all{.falls_through = false};
    const auto arm = [&](const Statement& body) {
        return b_.arm([&] {
            const Exits exits = run_scoped(body);
            all.merge(exits, all.falls_through || exits.falls_through);
            return ir::Values();
        });
    };
    ir::Block if_true = arm(statement.body[0]);
    ir::Block if_false = arm(statement.body[1]);
    b_.branch(condition, std::move(if_true), std::move(if_false),
              options_.is_library && statement.value.token.is("unlikely"));
    return all;
}

Translator::Exits Translator::run_loop(const Statement& statement) {
    const bool tests_first = statement.kind == Statement::Kind::for_;
    frame().scopes.emplace_back();
    if (tests_first) run(statement.body[0]);
    const auto test = [&] {
        if (!statement.value) return false;
        const Term fails = ~operators_->term(operators_->condition(translate(statement.value)));
        b_.exit_if(fails.value, {});
        return fails.value != b_.boolean(false);
    };
    const Exits exits = run_loop([&] { return tests_first && test(); }, statement.body.back(),
                                 [&] {
                                     if (statement.step) translate(statement.step);
                                     return !tests_first && test();
                                 });
    frame().scopes.pop_back();
    return exits;
}

Translator::Exits Translator::run_loop(FunctionRef<bool()> before, const Statement& body,
                                       FunctionRef<bool()> after) {
    const auto outer_broke = std::exchange(frame().broke, new_flag());
    const auto outer_continued = std::exchange(frame().continued, new_flag());
    Exits exits;
    b_.loop({}, {}, [&](const ir::Values&) {
        // They are all false here. Saying so keeps them from becoming variables of the loop.
        for (const auto& flag : {frame().broke, frame().continued, frame().returned}) {
            set_flag(flag, false);
        }
        const bool ends_before = before();
        const Exits trip = run_loop_body(body);
        const bool ends_after = after() && (trip.falls_through || trip.continues);
        exits = {.falls_through = ends_before || ends_after || trip.breaks,
                 .returns = trip.returns};
        return ir::Values();
    });
    frame().broke = outer_broke;
    frame().continued = outer_continued;
    return exits;
}

/// Here, directly inside the loop, `break` and `return` can really leave it.
Translator::Exits Translator::run_loop_body(const Statement& body) {
    frame().scopes.emplace_back();
    Exits all;
    for (const Statement& statement :
         body.kind == Statement::Kind::block ? std::span(body.body) : std::span(&body, 1)) {
        if (python_ && !all.falls_through) break;
        Exits last;
        when((~operators_->term(jumped({.continues = all.continues}))).value,
             [&] { last = run(statement); });
        all.merge(last, all.falls_through && last.falls_through);
        b_.exit_if(jumped({.breaks = last.breaks, .returns = last.returns}), {});
        if (last.breaks) set_flag(frame().broke, false);
        if (last.returns) set_flag(frame().returned, false);
    }
    frame().scopes.pop_back();
    return all;
}

Translator::Exits Translator::run_switch(const Statement& statement) {
    const Rvalue subject = translate(statement.value);
    if (!subject.type.is_scalar() || is_float(subject.type.scalar())) {
        source_.fail(subject.span, "switch needs an integer, but this is {}", subject.type.name());
    }
    const Term value =
        operators_->term(subject.parts[0]).to(c_common_type(subject.type.scalar(), DType::int32));
    const auto is_label = [](const Statement& s) { return s.kind == Statement::Kind::label; };
    const auto matches = [&](const Statement& label) {
        const auto constant = operators_->constant_integer(translate(label.value), "a case");
        return value == value.with(b_.constant(Scalar::of(constant))).to(value.type());
    };
    Term matches_any = operators_->term(b_.boolean(false));
    std::set<ir::Value> seen;
    bool has_default = false;
    for (const Statement& label : statement.body) {
        if (!is_label(label)) continue;
        const bool repeats = label.value ? !seen.insert(translate(label.value).parts.at(0)).second
                                         : std::exchange(has_default, true);
        if (label.value) matches_any = matches_any | matches(label);
        if (repeats) source_.fail(label.token.span, "the switch already has this case");
    }

    frame().scopes.emplace_back();
    const auto outer_broke = std::exchange(frame().broke, new_flag());
    Exits all;
    Term entered = operators_->term(b_.boolean(false));
    for (auto next = statement.body.begin(); next != statement.body.end();) {
        for (; next != statement.body.end() && is_label(*next); ++next) {
            entered = entered | (next->value ? matches(*next) : ~matches_any);
        }
        const auto first = std::exchange(next, std::find_if(next, statement.body.end(), is_label));
        when((entered & ~operators_->term(jumped(all))).value, [&] {
            const Exits exits = run_all({first, next});
            all.merge(exits, exits.falls_through);
        });
    }
    frame().broke = outer_broke;
    frame().scopes.pop_back();
    all.falls_through = all.falls_through || all.breaks || !has_default;
    all.breaks = false;
    return all;
}

Translator::Exits Translator::run_jump(const Statement& statement) {
    const Span span = statement.token.span;
    if (statement.kind != Statement::Kind::return_) {
        const bool breaks = statement.kind == Statement::Kind::break_;
        const std::optional<Place>& flag = breaks ? frame().broke : frame().continued;
        if (!flag) source_.fail(span, "'{}' is not inside a loop", statement.token.text);
        set_flag(flag, true);
        return {.falls_through = false, .breaks = breaks, .continues = !breaks};
    }
    if (!frame().returned)
        source_.fail(span, "a kernel whose types are inferred has outputs, and no 'return'");
    const std::optional<Place> result = frame().result;
    if (result.has_value() != static_cast<bool>(statement.value)) {
        source_.fail(span, "'{}' returns {}, so this return {} a value", frame().function->name(),
                     result ? result->type.name() : "void", result ? "needs" : "cannot have");
    }
    if (result) write(*result, translate(statement.value));
    set_flag(frame().returned, true);
    return {.falls_through = false, .returns = true};
}

void Translator::when(ir::Value condition, FunctionRef<void()> body) {
    if (condition == b_.boolean(true)) return body();
    ir::Block arm = b_.arm([&] {
        body();
        return ir::Values();
    });
    b_.branch(condition, std::move(arm), {});
}

ir::Value Translator::jumped(const Exits& exits) {
    Term any = operators_->term(b_.boolean(false));
    const auto include = [&](bool possible, const std::optional<Place>& flag) {
        if (possible && flag) any = any | any.with(read(*flag, {}).parts[0]);
    };
    include(exits.breaks, frame().broke);
    include(exits.continues, frame().continued);
    include(exits.returns, frame().returned);
    return any.value;
}

Translator::Place Translator::new_flag() {
    Place flag = allocate(DType::boolean);
    set_flag(flag, false);
    return flag;
}

void Translator::set_flag(const std::optional<Place>& flag, bool value) {
    if (flag) b_.store(flag->local, flag->start, b_.boolean(value));
}

}  // namespace fw::lang
