#include "lang/tape.h"
#include <algorithm>
#include "ir/storage.h"
#include "lang/builtins.h"
#include "lang/types.h"
#include "support/fail.h"

namespace fw::lang {
namespace {

using ir::Op;
using ir::Term;
using StepKind = Tape::Step::Kind;

struct Played {
    Term term;
    /// The type of an output that holds it.
    DType type;
    /// A number of C++'s. Like a scalar in NumPy, it does not widen a float.
    bool is_literal = false;
};

class Player {
public:
    Player(const Tape& tape, const Typing& typing, ir::Builder& builder)
        : tape_(tape), typing_(typing), b_(builder), numbers_(tape.steps.size()) {}

    /// Returns the place of the test or end that stopped it, or else the tape's length.
    std::size_t play(std::size_t at) {
        for (; at < tape_.steps.size(); ++at) {
            const Tape::Step& step = tape_.steps[at];
            if (step.kind == StepKind::test || step.kind == StepKind::end) break;
            if (step.kind == StepKind::begin) {
                at = play_loop(at);
            } else {
                numbers_[at] = compute(step, at);
            }
        }
        return at;
    }

    const Played& number(std::uint32_t step) const {
        if (!numbers_[step])
            fail(ErrorKind::kernel,
                 "a traced value from inside a loop is used outside it; make it one of the loop's "
                 "variables");
        return *numbers_[step];
    }

    DType settled_type(const Played& x) const {
        return x.is_literal && is_float(x.type) ? typing_.real : x.type;
    }

private:
    static Played plain(Term term) { return {term, term.type()}; }

    Played compute(const Tape::Step& step, std::size_t at) {
        if (step.kind == StepKind::input) {
            const DType type = typing_.inputs[at];
            return plain(
                {&b_, b_.input(b_.add_parameter({fmt::format("x{}", at), ir::Role::in, type}), 0,
                               type)});
        }
        const DType type = step.literal.type;
        if (step.kind == StepKind::literal)
            return {
                {&b_, b_.constant(*step.literal.to(ir::promoted(type)))}, ir::promoted(type), true};
        std::vector<Played> args;
        for (const std::uint32_t arg : step.args) args.push_back(number(arg));
        if (step.kind == StepKind::cast)
            return {args[0].term.with(ir::narrow(b_, args[0].term.value, type)), type};
        return step.name == "select" ? choose(args) : plain(call(step.name, args));
    }

    /// C's usual conversions, except that a literal is a float of whatever width is in use.
    DType common(std::span<const Played> args, DType least) const {
        DType type = DType::boolean;
        bool needs_float = is_float(least);
        for (const Played& arg : args) {
            const bool is_weak = arg.is_literal && is_float(arg.type);
            needs_float = needs_float || is_weak;
            if (!is_weak) type = std::max(type, arg.term.type());
        }
        return needs_float && !is_float(type) ? typing_.real : std::max(type, least);
    }

    Played choose(std::span<const Played> args) const {
        const DType type = common(args.subspan(1), DType::boolean);
        const Term chosen =
            select(args[0].term.to(DType::boolean), args[1].term.to(type), args[2].term.to(type));
        return {chosen, args[1].type == args[2].type && ir::promoted(args[1].type) == type
                            ? args[1].type
                            : type};
    }

    Term call(std::string_view name, std::span<const Played> args) const {
        const auto all_as = [&](DType type) {
            std::vector<Term> terms;
            for (const Played& arg : args) terms.push_back(arg.term.to(type));
            return terms;
        };
        if (const Builtin* builtin = builtin_named(name, args.size(), Form::function)) {
            return (*builtin)(all_as(common(
                args, builtin->takes == Builtin::Takes::floats ? DType::float32 : DType::int32)));
        }
        const auto truths = all_as(DType::boolean);
        if (name == "!") return ~truths[0];
        if (name == "&&" || name == "||")
            return name == "&&" ? truths[0] & truths[1] : truths[0] | truths[1];

        const bool is_bitwise = name == "&" || name == "|" || name == "^";
        const std::vector<Term> terms =
            all_as(common(args, is_bitwise ? DType::boolean : DType::int32));
        if (name == "-" && args.size() == 1) return -terms[0];
        if (const auto holds = compare(name, terms[0], terms.back())) return *holds;
        const Op op = name == "~" ? Op::bit_not : operation_for(name);
        if (is_float(terms[0].type()) && info(op).domain != ir::Domain::number) {
            fail(ErrorKind::kernel,
                 "'{}' needs integers, but the lambda is called with {}; use fw::cast<int>", name,
                 name_of(terms[0].type()));
        }
        if (op == Op::shl || op == Op::shr) {
            const DType type = common(args.first(1), DType::int32);
            return apply(op, args[0].term.to(type), shift_count(args[1].term, type));
        }
        return op == Op::bit_not ? ~terms[0] : apply(op, terms[0], terms[1]);
    }

    /// Returns the place of its end.
    std::size_t play_loop(std::size_t begin) {
        std::vector<Played> firsts;
        std::vector<ir::Type> types;
        for (const std::uint32_t arg : tape_.steps[begin].args) {
            firsts.push_back(number(arg));
            types.push_back(ir::promoted(settled_type(firsts.back())));
        }
        const auto set_variables = [&](const ir::Values& values) {
            for (std::size_t i = 0; i < values.size(); ++i)
                numbers_[begin + 1 + i] = plain({&b_, values[i]});
        };
        const std::size_t body = begin + 1 + types.size();
        std::size_t end = 0;
        std::vector<ir::Type> wanted = types;
        const auto build = [&] {
            ir::Values values;
            for (std::size_t i = 0; i < types.size(); ++i)
                values.push_back(firsts[i].term.to(types[i]).value);
            return b_.loop(values, types, [&](ir::Values variables) {
                set_variables(variables);
                const std::size_t test = play(body);
                b_.exit_if((~number(tape_.steps[test].args[0]).term.to(DType::boolean)).value,
                           variables);
                end = play(test + 1);
                for (std::size_t i = 0; i < types.size(); ++i) {
                    const Played& next = number(tape_.steps[end].args[i]);
                    wanted[i] = common(std::array{number(begin + 1 + i), next}, DType::boolean);
                    variables[i] = next.term.to(types[i]).value;
                }
                return variables;
            });
        };
        // A variable is as wide as anything assigned to it, which takes trial runs to find.
        do {
            types = wanted;
            b_.arm(build);
        } while (wanted != types);
        set_variables(build());
        for (std::size_t inner = body; inner < end; ++inner) numbers_[inner].reset();
        return end;
    }

    const Tape& tape_;
    const Typing& typing_;
    ir::Builder& b_;
    std::vector<std::optional<Played>> numbers_;
};

}  // namespace

void Tape::choose_types(std::span<const Given> given, std::optional<DType> dtype, Typing& typing) {
    const auto has_array = [&](auto matches) {
        return std::ranges::any_of(
            given, [&](const Given& input) { return input.is_array && matches(input.type); });
    };
    const bool fits_float =
        has_array([](DType type) { return type == DType::float32 || size_of(type) <= 2; }) &&
        !has_array([](DType type) { return type == DType::float64; });
    typing.real = dtype.value_or(fits_float ? DType::float32 : DType::float64);
    typing.inputs.clear();
    for (const Given& input : given)
        typing.inputs.push_back(is_float(input.type) ? typing.real : ir::promoted(input.type));
}

Typing Tape::plain_typing(DType real) const {
    return {.real = real,
            .inputs =
                std::vector(std::ranges::count(steps, StepKind::input, &Step::kind), DType::int32)};
}

ir::Function Tape::translate(const Typing& typing, ir::Flags flags) const {
    ir::Builder b;
    b.flags = flags;
    Player player(*this, typing, b);
    player.play(0);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const Played& number = player.number(outputs[i]);
        const DType type = player.settled_type(number);
        const std::string name = outputs.size() == 1 ? "result" : fmt::format("y{}", i);
        b.output(b.add_parameter({name, ir::Role::out, type}), 0,
                 number.term.to(ir::promoted(type)).value);
    }
    return std::move(b).finish();
}

}  // namespace fw::lang
