// A traced lambda becomes a syntax tree with C's rules, in which each step is a constant.
#include "flopwise/trace.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>

#include "api/internals.h"
#include "support/fail.h"

namespace fw::detail {
namespace {

using ast::Expr;
using ast::Statement;
using Kind = Expr::Kind;

Expr name_of_step(std::uint64_t step) {
    return {Kind::name, {fmt::format("x{}", step)}};
}

/// C's spelling for it. A float has no suffix, so that it is as wide as what it meets.
Expr literal_of(Scalar number) {
    const bool is_negative = is_float(number.type)
                                 ? std::signbit(number.as_double())
                                 : is_signed_integer(number.type) && number.as_signed() < 0;
    Expr size{Kind::number};
    if (number.type == DType::boolean) {
        size = {Kind::name, {number.bits != 0 ? "true" : "false"}};
    } else if (is_integer(number.type)) {
        const DType type = ir::promoted(number.type);
        size.token.text = fmt::format(
            "{}{}{}", is_negative ? -static_cast<std::uint64_t>(number.as_signed()) : number.bits,
            is_signed_integer(type) ? "" : "u", size_of(type) == 8 ? "l" : "");
    } else if (std::isfinite(number.as_double())) {
        size.token.text = fmt::format("{:a}", std::abs(number.as_double()));
    } else {
        size = {Kind::name, {std::isnan(number.as_double()) ? "NAN" : "INFINITY"}};
    }
    return is_negative ? Expr{Kind::prefix, {"-"}, {}, {size}} : size;
}

Expr operation(std::string_view name, std::vector<Expr> args) {
    const ast::Token token{std::string(name)};
    if (name == "select") return {Kind::conditional, token, {}, std::move(args)};
    if (name[0] >= 'a' && name[0] <= 'z') return {Kind::call, token, {}, std::move(args)};
    if (args.size() == 1) return {Kind::prefix, token, {}, std::move(args)};
    return {Kind::chain, token, {}, std::move(args), {token}};
}

}  // namespace

struct Recording::State {
    /// The innermost that is open on this thread.
    static inline constinit thread_local State* current = nullptr;
    static inline constinit std::atomic<std::uint64_t> started = 0;

    /// The kernel's body, or a loop's.
    struct Block {
        std::size_t number;
        std::vector<Traced> variables = {};
        std::vector<Statement> statements = {};
    };

    struct Step {
        std::size_t block;
        /// If it is a product, which a sum may take in.
        Expr product = {};
    };

    static State& open() {
        if (current == nullptr)
            fail(ErrorKind::kernel,
                 "a traced value can be computed only inside fw::trace, on its thread");
        return *current;
    }

    Expr expression_of(const Traced& value) const {
        if (value.recording_ == 0) return literal_of({value.dtype_, value.bits_});
        if (value.recording_ != number)
            fail(ErrorKind::kernel, "this traced value belongs to another fw::trace");
        if (std::ranges::count(blocks, steps[value.bits_].block, &Block::number) == 0)
            fail(ErrorKind::kernel,
                 "a traced value from inside a loop is used outside it; make it one of the loop's "
                 "variables");
        return name_of_step(value.bits_);
    }

    Expr expression_of(const Addend& addend) const {
        const Expr name = expression_of(addend.value);
        const bool can_fuse = addend.is_temporary && addend.value.recording_ != 0 &&
                              steps[addend.value.bits_].product;
        return can_fuse ? steps[addend.value.bits_].product : name;
    }

    Traced add_step() {
        Traced value;
        value.recording_ = number;
        value.bits_ = steps.size();
        steps.push_back({blocks.back().number});
        return value;
    }

    Traced declare(Expr value, bool is_const = true) {
        const Traced step = add_step();
        if (value.kind == Kind::chain && value.token.is("*")) steps.back().product = value;
        add({.kind = Statement::Kind::declare,
             .declarations = {{.name = name_of_step(step.bits_).token,
                               .is_const = is_const,
                               .initializer = std::move(value)}}});
        return step;
    }

    void add(Statement statement) { blocks.back().statements.push_back(std::move(statement)); }

    State* const outer = current;
    const std::uint64_t number = ++started;
    ast::Function kernel;
    std::vector<Step> steps;
    std::vector<Block> blocks{{0}};
    std::size_t blocks_made = 1;
};

Recording::Recording() : state_(std::make_unique<State>()) {
    State::current = state_.get();
}

Recording::~Recording() {
    State::current = state_->outer;
}

Traced Recording::input() {
    State& state = State::open();
    const Traced value = state.add_step();
    state.kernel.parameters.push_back({.name = name_of_step(value.bits_).token});
    return value;
}

Traced Recording::call(std::string_view name, std::initializer_list<Traced> args) {
    State& state = State::open();
    std::vector<Expr> operands;
    for (const Traced& arg : args) operands.push_back(state.expression_of(arg));
    return state.declare(operation(name, std::move(operands)));
}

Traced Recording::sum(std::string_view symbol, const Addend& a, const Addend& b) {
    State& state = State::open();
    return state.declare(operation(symbol, {state.expression_of(a), state.expression_of(b)}));
}

Traced Recording::cast(const Traced& value, DType type) {
    return call(name_of(type), {value});
}

void Recording::begin_loop(std::span<Traced> variables) {
    State& state = State::open();
    for (Traced& variable : variables)
        variable = state.declare(state.expression_of(variable), false);
    state.blocks.push_back({state.blocks_made++, {variables.begin(), variables.end()}});
}

void Recording::test_loop(const Traced& goes_on) {
    State& state = State::open();
    state.add({.kind = Statement::Kind::if_,
               .value = state.expression_of(goes_on),
               .body = {Statement(), {.kind = Statement::Kind::break_}}});
}

void Recording::end_loop(std::span<const Traced> next_values) {
    State& state = State::open();
    // All are taken before any is assigned, since they may swap.
    std::vector<Traced> taken;
    for (const Traced& next : next_values)
        taken.push_back(state.declare(state.expression_of(next)));
    for (std::size_t i = 0; i < taken.size(); ++i) {
        const Expr variable = state.expression_of(state.blocks.back().variables[i]);
        state.add({.kind = Statement::Kind::expression,
                   .value = {Kind::assign, {"="}, {}, {variable, state.expression_of(taken[i])}}});
    }
    Statement loop{.kind = Statement::Kind::for_, .body = std::vector<Statement>(2)};
    loop.body[1].body = std::move(state.blocks.back().statements);
    state.blocks.pop_back();
    state.add(std::move(loop));
}

Kernel Recording::finish(std::span<const Traced> outputs, const Options& options) {
    State& state = State::open();
    if (state.blocks.size() > 1)
        fail(ErrorKind::kernel, "an exception left an fw::loop unfinished");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::string name = outputs.size() == 1 ? "result" : fmt::format("y{}", i);
        state.kernel.outputs.push_back(
            {Kind::keyword, {name}, {}, {state.expression_of(outputs[i])}});
    }
    state.kernel.body = std::move(state.blocks[0].statements);
    ast::Module module;
    module.functions.push_back(std::move(state.kernel));
    return Kernel(std::move(module), options);
}

}  // namespace fw::detail
