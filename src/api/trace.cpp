// A traced lambda becomes a syntax tree with C's rules, in which each step is a constant.
#include "flopwise/trace.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>

#include "api/internals.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::detail {
namespace {

using ast::Expr;
using ast::Statement;
using Kind = Expr::Kind;

Expr name_of_step(std::uint64_t step) {
    // No name of the user's has a prime.
    return {Kind::name, {fmt::format("step'{}", step)}};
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

std::string name_at(const std::vector<std::string>& names, std::size_t number,
                    std::string_view letter) {
    return number < names.size() ? names[number] : fmt::format("{}{}", letter, number);
}

void require_names(const std::vector<std::string>& names, std::size_t count,
                   std::string_view what) {
    if (!names.empty() && names.size() != count)
        fail(ErrorKind::kernel, "the lambda has {}, but is given {}", count_of(count, what),
             count_of(names.size(), "name"));
    for (const std::string& name : names) {
        if (name.empty() || std::ranges::count(names, name) > 1 ||
            (what == "input" && ir::owner_of(name) != name))
            fail(ErrorKind::kernel, "'{}' cannot be the name of one {}", name, what);
    }
}

Expr operation(std::string_view name, std::vector<Expr> args) {
    const ast::Token token{std::string(name)};
    if (name[0] >= 'a' && name[0] <= 'z') return {Kind::call, token, {}, std::move(args)};
    if (args.size() == 1) return {Kind::prefix, token, {}, std::move(args)};
    return {Kind::chain, token, {}, std::move(args), {token}};
}

}  // namespace

struct Tape::State {
    /// The innermost that is open on this thread.
    static inline constinit thread_local State* current = nullptr;
    static inline constinit std::atomic<std::uint64_t> started = 0;

    /// The kernel's body, or a loop's.
    struct Block {
        std::size_t number;
        std::vector<Traced> variables = {};
        std::vector<Statement> statements = {};
    };

    /// An input, or a part of one. Only its uses tell what the kernel's parameters are.
    struct Access {
        std::size_t input;
        /// Such as "p.position.0".
        std::string path;
        std::vector<Expr> indices = {};

        Expr expression() const {
            Expr place{Kind::name, {path}};
            for (const Expr& index : indices) place = {Kind::subscript, {"["}, {}, {place, index}};
            return place;
        }
    };

    struct Step {
        std::size_t block = 0;
        std::optional<Access> access;
        bool is_used = false;
        std::optional<Access> length_of;
        /// If it is a product, which a sum may take in.
        Expr product;
    };

    static State& open() {
        if (current == nullptr)
            fail(ErrorKind::kernel,
                 "a traced value can be computed only inside fw::trace, on its thread");
        return *current;
    }

    Step& step_of(const Traced& value) {
        if (value.tape_ != number)
            fail(ErrorKind::kernel, "this traced value belongs to another fw::trace");
        if (std::ranges::count(blocks, steps[value.bits_].block, &Block::number) == 0)
            fail(ErrorKind::kernel,
                 "a traced value from inside a loop is used outside it; make it one of the loop's "
                 "variables");
        return steps[value.bits_];
    }

    Access access_of(const Traced& value) {
        if (value.tape_ == 0 || !step_of(value).access)
            fail(ErrorKind::kernel,
                 "only an input has fields, elements and a length, and this is a number");
        return step_of(value).access.value();
    }

    /// The parameter that it reads, if it has that many more axes.
    ast::Declaration& parameter_for(const Access& access, std::size_t more_axes = 0,
                                    bool may_have_others = false) {
        std::vector<ast::Declaration>& own = parameters.at(access.input);
        const std::size_t rank = access.indices.size() + more_axes;
        auto known =
            std::ranges::find(own, access.path, [](const auto& leaf) { return leaf.name.text; });
        if (known == own.end())
            known = own.insert(known, {.name = {access.path}, .lengths = std::vector<Expr>(rank)});
        if (known->lengths.size() < rank || (known->lengths.size() > rank && !may_have_others))
            fail(ErrorKind::kernel, "'{}' is used with {}, and with {}", access.path,
                 count_of(rank, "subscript"), known->lengths.size());
        return *known;
    }

    Expr expression_of(const Traced& value) {
        if (value.tape_ == 0) return literal_of({value.dtype_, value.bits_});
        Step& step = step_of(value);
        if (step.access) parameter_for(*step.access);
        step.is_used = true;
        return name_of_step(value.bits_);
    }

    Expr expression_of(const Addend& addend) {
        const Expr name = expression_of(addend.value);
        const bool can_fuse =
            addend.is_temporary && addend.value.tape_ != 0 && steps[addend.value.bits_].product;
        return can_fuse ? steps[addend.value.bits_].product : name;
    }

    Traced add_step() {
        Traced value;
        value.tape_ = number;
        value.bits_ = steps.size();
        steps.emplace_back().block = blocks.back().number;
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

    /// It is read here and now, if it turns out to be used as a number.
    Traced declare(const Access& access) {
        const Traced step = declare(access.expression());
        steps.back().access = access;
        return step;
    }

    /// Drops the reads of what was only a way to a field or an element, and settles each length.
    void tidy(std::vector<Statement>& body) {
        const auto step_in = [&](const Statement& statement) -> const Step& {
            const std::string& name = statement.declarations[0].name.text;
            return steps[std::stoul(name.substr(name.find('\'') + 1))];
        };
        std::erase_if(body, [&](const Statement& statement) {
            return !statement.declarations.empty() && step_in(statement).access &&
                   !step_in(statement).is_used;
        });
        for (Statement& statement : body) {
            tidy(statement.body);
            if (statement.declarations.empty() || !step_in(statement).length_of) continue;
            Access array = step_in(statement).length_of.value();
            // Any field of its structs will do.
            if (!parameters[array.input].empty()) array.path = parameters[array.input][0].name.text;
            parameter_for(array, 1, true);
            statement.declarations[0].initializer = {
                Kind::length, {"length"}, {}, {array.expression()}};
        }
    }

    void add(Statement statement) { blocks.back().statements.push_back(std::move(statement)); }

    State* const outer = current;
    const std::uint64_t number = ++started;
    Names names;
    /// For each input: itself, or those of its fields that are used.
    std::vector<std::vector<ast::Declaration>> parameters;
    std::vector<Step> steps;
    std::vector<Block> blocks{{0}};
    std::size_t blocks_made = 1;
};

Tape::Tape(Names names) : state_(std::make_unique<State>()) {
    state_->names = std::move(names);
    State::current = state_.get();
}

Tape::~Tape() {
    State::current = state_->outer;
}

Traced Tape::input() {
    State& state = State::open();
    const std::size_t number = state.parameters.size();
    state.parameters.emplace_back();
    return state.declare(State::Access{number, name_at(state.names.inputs, number, "x")});
}

Traced Tape::field(const Traced& owner, std::string_view name) {
    State& state = State::open();
    State::Access access = state.access_of(owner);
    access.path += fmt::format(".{}", name);
    return state.declare(access);
}

Traced Tape::element(const Traced& array, const Traced& index) {
    State& state = State::open();
    State::Access access = state.access_of(array);
    if (ir::owner_of(access.path) == access.path) {
        access.indices.push_back(state.expression_of(index));
        return state.declare(access);
    }
    if (index.tape_ != 0 || !is_integer(index.dtype_))
        fail(ErrorKind::kernel, "an index into the field '{}' must be one of C++'s own integers",
             access.path);
    return field(array, Scalar{index.dtype_, index.bits_}.text());
}

Traced Tape::length(const Traced& array, int axis) {
    State& state = State::open();
    State::Access access = state.access_of(array);
    if (axis < 0 || axis >= most_axes) fail(ErrorKind::kernel, "an array has no axis {}", axis);
    access.indices.resize(access.indices.size() + axis, literal_of(Scalar::of(0)));
    const Traced length = state.declare(Expr());
    state.steps.back().length_of = access;
    return length;
}

void Tape::assign(const Traced& place, std::string_view symbol, const Traced& value) {
    State& state = State::open();
    const State::Access access = state.access_of(place);
    state.parameter_for(access).direction = ast::Direction::inout;
    state.add({.kind = Statement::Kind::expression,
               .value = {Kind::assign,
                         {std::string(symbol)},
                         {},
                         {access.expression(), state.expression_of(value)}}});
}

Traced Tape::reduce(std::string_view name, const Traced& terms, const Along& along) {
    State& state = State::open();
    Expr axes{Kind::list};
    for (const int axis : along.axes) axes.operands.push_back(literal_of(Scalar::of(axis)));
    Expr call{Kind::call, {fmt::format("np.{}", name)}, {}, {state.expression_of(terms)}};
    if (!along.axes.empty()) call.operands.push_back({Kind::keyword, {"axis"}, {}, {axes}});
    if (along.keeps_axes)
        call.operands.push_back({Kind::keyword, {"keepdims"}, {}, {literal_of(Scalar::of(1))}});
    return state.declare(call);
}

Traced Tape::call(std::string_view name, std::initializer_list<Traced> args) {
    State& state = State::open();
    std::vector<Expr> operands;
    for (const Traced& arg : args) {
        const bool is_table = name == "interp" && !operands.empty();
        if (is_table) state.parameter_for(state.access_of(arg), 1);
        operands.push_back(is_table ? state.access_of(arg).expression() : state.expression_of(arg));
    }
    return state.declare(operation(name, std::move(operands)));
}

Traced Tape::sum(std::string_view symbol, const Addend& a, const Addend& b) {
    State& state = State::open();
    return state.declare(operation(symbol, {state.expression_of(a), state.expression_of(b)}));
}

Traced Tape::cast(const Traced& value, DType type) {
    return call(name_of(type), {value});
}

void Tape::begin_loop(std::span<Traced> variables) {
    State& state = State::open();
    for (Traced& variable : variables)
        variable = state.declare(state.expression_of(variable), false);
    state.blocks.push_back({state.blocks_made++, {variables.begin(), variables.end()}});
}

void Tape::test_loop(const Traced& goes_on) {
    State& state = State::open();
    state.add({.kind = Statement::Kind::if_,
               .value = state.expression_of(goes_on),
               .body = {Statement(), {.kind = Statement::Kind::break_}}});
}

void Tape::end_loop(std::span<const Traced> next_values) {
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

Kernel Tape::finish(std::span<const Traced> outputs, const Options& options) {
    State& state = State::open();
    if (state.blocks.size() > 1)
        fail(ErrorKind::kernel, "an exception left an fw::loop unfinished");
    require_names(state.names.inputs, state.parameters.size(), "input");
    require_names(state.names.outputs, outputs.size(), "output");
    if (outputs.size() == 1 && state.names.outputs.empty()) state.names.outputs = {"result"};
    ast::Module module;
    ast::Function& kernel = module.functions.emplace_back();
    for (std::size_t i = 0; i < outputs.size(); ++i)
        kernel.outputs.push_back({Kind::keyword,
                                  {name_at(state.names.outputs, i, "y")},
                                  {},
                                  {state.expression_of(outputs[i])}});
    kernel.body = std::move(state.blocks[0].statements);
    state.tidy(kernel.body);
    for (std::size_t i = 0; i < state.parameters.size(); ++i) {
        if (state.parameters[i].empty())
            state.parameter_for({i, name_at(state.names.inputs, i, "x")});
        std::ranges::move(state.parameters[i], std::back_inserter(kernel.parameters));
    }
    if (outputs.empty() && std::ranges::count(kernel.parameters, ast::Direction::inout,
                                              &ast::Declaration::direction) == 0)
        fail(ErrorKind::kernel,
             "the lambda has no output: return a value, or assign to a field or an element");
    return Kernel(std::move(module), options);
}

}  // namespace fw::detail
