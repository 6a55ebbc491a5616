#include "codegen/source/emitter.h"

#include <algorithm>
#include <cmath>

#include <bit>
#include <utility>
#include "ir/analysis.h"
#include "ir/loops.h"
#include "support/fail.h"
#include "support/text.h"

namespace fw::codegen::source {

using ir::Op;
using ir::Type;

std::string_view Emitter::operator_for(Op op) {
    switch (op) {
        case Op::add: return "+";
        case Op::sub: return "-";
        case Op::mul: return "*";
        case Op::div: return "/";

        case Op::bit_and: return "&";
        case Op::bit_or: return "|";
        case Op::bit_xor: return "^";
        case Op::shl: return "<<";
        case Op::shr: return ">>";
        case Op::eq: return "==";
        case Op::ne: return "!=";
        case Op::lt: return "<";
        case Op::le: return "<=";
        default: internal_error(fmt::format("'{}' was not lowered", info(op).name));
    }
}

Type Emitter::unsigned_like(Type type) {
    return size_of(type) == 8 ? Type::uint64 : Type::uint32;
}

void Emitter::block(std::string_view head, FunctionRef<void()> body) {
    line("{}{}{{", head, head.empty() ? "" : " ");
    ++depth_;
    body();
    --depth_;
    line("}}");
}

void Emitter::tables() {
    for (std::size_t i = 0; i < function_.locals.size(); ++i) {
        const ir::Local& local = function_.locals[i];
        if (local.table.empty()) continue;
        // As integers, since not every float can be written as a constant expression.
        const Type type = is_float(local.type) ? unsigned_like(local.type) : local.type;
        std::vector<std::string> entries;
        for (const std::uint64_t bits : local.table) entries.push_back(literal({type, bits}));
        line("{}", fmt::format(fmt::runtime(dialect_.table), dialect_.value_type(type),
                               fmt::format("local{}", i), local.length, join(entries)));
    }
}

void Emitter::element(const std::string& status, Component component) {
    status_ = status;
    // A member that left would keep its team waiting.
    stays_on_failure_ = team_size(function_) > 1 && contains(function_, Op::check);
    if (stays_on_failure_) {
        line("bool has_failed = false;");
        on_failure = "has_failed = true";
    }
    for (std::size_t i = 0; i < function_.locals.size(); ++i) {
        const ir::Local& local = function_.locals[i];
        if (!local.table.empty() || local.shared_width > 0) continue;
        line("{};", fmt::format(fmt::runtime(dialect_.grammar.array),
                                fmt::arg("type", dialect_.value_type(local.type)),
                                fmt::arg("name", fmt::format("local{}", i)),
                                fmt::arg("length", length_of(local))));
    }
    statements(function_.body, nullptr, component);
}

void Emitter::statements(const ir::Block& body, const ir::Inst* owner, Component component) {
    for (const ir::Value value : body.insts) statement(value, owner, component);
}

void Emitter::statement(ir::Value value, const ir::Inst* owner, Component component) {
    const ir::Inst& inst = function_[value];
    declare(inst.results);
    const auto arg = [&](std::size_t i) { return name(inst.args[i]); };
    switch (inst.op) {
        case Op::branch: branch(inst, component); break;
        case Op::loop: loop(inst, component); break;
        case Op::output:
        case Op::tally:
        case Op::write:
            if (const std::string text = component(inst); !text.empty()) line("{}", text);
            break;
        case Op::store: line("{} = {};", local_element(inst), arg(1)); break;
        case Op::barrier: line("{}", dialect_.compute.barrier); break;
        case Op::check:
            line("if (!{}{}) {{ {} }}", arg(0), stays_on_failure_ ? " && !has_failed" : "",
                 failure(inst));
            break;
        case Op::exit_if:
            block(fmt::format("if ({})", arg(0)), [&] {
                assign(owner->results, inst.args.data() + 1);
                line("break;");
            });
            break;
        default:
            line("{} = {};", declaration(value),
                 names_parameter(inst.op) || inst.op == Op::exchange ? component(inst)
                                                                     : typed_expression(inst));
    }
}

std::string Emitter::failure(const ir::Inst& check) const {
    return fmt::format(fmt::runtime(dialect_.grammar.failure), status_, check.ref + 1, on_failure);
}

void Emitter::branch(const ir::Inst& inst, Component component) {
    const auto arm = [&](std::string_view head, const ir::Block& body) {
        if (head == "else" && body.insts.empty() && body.yields.empty()) return;
        block(head, [&] {
            statements(body, nullptr, component);
            assign(inst.results, body.yields.data());
        });
    };
    const std::string condition = name(inst.args[0]);
    const bool was_rare = std::exchange(is_rare_, is_rare_ || inst.flags.unlikely);
    arm(fmt::format("if ({})", inst.flags.unlikely
                                   ? fmt::format(fmt::runtime(dialect_.unlikely), condition)
                                   : condition),
        inst.blocks[0]);
    is_rare_ = was_rare;
    arm("else", inst.blocks[1]);
}

unsigned Emitter::trips_at_once(const ir::Inst& loop) const {
    if (is_rare_) return 1;
    if (!is_read_loop(function_, loop)) return is_tight(function_, loop) ? 8 : 0;
    // One trip's reads would leave the thread waiting on memory.
    constexpr double most_cost = 2048;
    return std::bit_floor(static_cast<unsigned>(
        std::clamp(most_cost / cost_of(function_, loop.blocks[0]), 1.0, is_sparse_ ? 32.0 : 16.0)));
}

void Emitter::loop(const ir::Inst& inst, Component component) {
    const ir::Block& body = inst.blocks[0];
    // Each variable has a twin for the next trip, since one's next value may be another's old one.
    for (std::size_t i = 0; i < body.carried.size(); ++i) {
        line("{} = {};", declaration(body.carried[i], "next_"),
             assigned(inst.args[i], body.carried[i]));
    }
    if (const unsigned trips = trips_at_once(inst); trips > 0 && !dialect_.unroll_by.empty())
        line("{}", fmt::format(fmt::runtime(dialect_.unroll_by), trips));
    block("for (;;)", [&] {
        for (const ir::Value value : body.carried)
            line("{} = next_{};", declaration(value), name(value));
        statements(body, &inst, component);
        for (std::size_t i = 0; i < body.carried.size(); ++i) {
            line("next_{} = {};", name(body.carried[i]), assigned(body.yields[i], body.carried[i]));
        }
    });
}

std::string Emitter::declaration(ir::Value value, std::string_view prefix) const {
    return fmt::format(fmt::runtime(dialect_.grammar.variable), fmt::arg("type", type_of(value)),
                       fmt::arg("name", std::string(prefix) + name(value)));
}

void Emitter::declare(const ir::Values& variables) {
    for (const ir::Value variable : variables) line("{};", declaration(variable));
}

void Emitter::assign(const ir::Values& variables, const ir::Value* values) {
    for (const ir::Value variable : variables)
        line("{} = {};", name(variable), assigned(*values++, variable));
}

std::string Emitter::local_element(const ir::Inst& access) const {
    const std::string element = fmt::format("local{}[{}]", access.ref, name(access.args[0]));
    return function_.locals[access.ref].shared_width > 1 ? element + '.' + "xyzw"[access.imm]
                                                         : element;
}

std::string Emitter::typed_expression(const ir::Inst& inst) const {
    const std::string text = expression(inst);
    const bool converts = dialect_.grammar.is_untyped && info(inst.op).kind == ir::Kind::arithmetic;
    return converts ? convert(text, dialect_.value_type(inst.type)) : text;
}

std::string Emitter::expression(const ir::Inst& inst) const {
    if (inst.op == Op::hidden_zero) return convert("zero", dialect_.value_type(inst.type));
    std::array<std::string, 3> args;
    std::ranges::transform(inst.args, args.begin(), [&](ir::Value arg) { return name(arg); });
    const auto& [a, b, c] = args;
    const Type operand = function_[inst.args[0]].type;
    switch (inst.op) {
        case Op::select:
            return inst.type == Type::boolean && !dialect_.choice_of_bools.empty()
                       ? fmt::format(fmt::runtime(dialect_.choice_of_bools), a, b, c)
                       : choice(a, b, c);
        case Op::convert: return convert(a, dialect_.value_type(inst.type));
        case Op::bitcast: return bit_cast(a, operand, inst.type);
        case Op::load: {
            const std::string element = local_element(inst);
            const bool holds_bits =
                is_float(inst.type) && !function_.locals[inst.ref].table.empty();
            return holds_bits ? bit_cast(element, unsigned_like(inst.type), inst.type) : element;
        }
        default: break;
    }
    if (is_float(operand) || is_float(inst.type) || inst.op == Op::mul_high) {
        const std::string_view spelling = dialect_.spelling_of(inst);
        if (!spelling.empty()) return fmt::format(fmt::runtime(spelling), a, b, c);
        if (inst.op == Op::neg) return "-" + a;
    } else if (operand == Type::boolean) {
        if (inst.op == Op::bit_not) return "!" + a;
        if (inst.op == Op::bit_and) return fmt::format("{} && {}", a, b);
        if (inst.op == Op::bit_or) return fmt::format("{} || {}", a, b);
        if (inst.op == Op::bit_xor) return fmt::format("{} != {}", a, b);
    } else {
        return integer_expression(inst, a, b);
    }
    return fmt::format("{} {} {}", a, operator_for(inst.op), b);
}

std::string Emitter::integer_expression(const ir::Inst& inst, const std::string& a,
                                        const std::string& b) const {
    // Signed overflow is undefined in C, so what can overflow is done unsigned.
    const auto wrapping = [&](const std::string& left, Op op, const std::string& right) {
        if (!is_signed_integer(inst.type))
            return fmt::format("{} {} {}", left, operator_for(op), right);
        const std::string_view as = dialect_.value_type(unsigned_like(inst.type));
        return convert(
            fmt::format("({} {} {})", convert(left, as), operator_for(op), convert(right, as)),
            dialect_.value_type(inst.type));
    };
    const std::string zero = literal({inst.type, 0});
    switch (inst.op) {
        case Op::add:
        case Op::sub:
        case Op::mul:
        case Op::shl: return wrapping(a, inst.op, b);
        // GLSL leaves % undefined for negative operands.
        case Op::rem: return fmt::format("{0} - {0} / {1} * {1}", a, b);
        case Op::neg: return wrapping(zero, Op::sub, a);
        case Op::abs: return choice(a + " < " + zero, wrapping(zero, Op::sub, a), a);
        case Op::min: return choice(b + " < " + a, b, a);
        case Op::max: return choice(a + " < " + b, b, a);
        case Op::shr:
            return fmt::format("{} >> {}", a,
                               dialect_.grammar.shifts_only_by_unsigned
                                   ? convert(b, dialect_.value_type(Type::uint32))
                                   : b);
        case Op::bit_not: return "~" + a;
        default: return fmt::format("{} {} {}", a, operator_for(inst.op), b);
    }
}

std::string Emitter::choice(const std::string& condition, const std::string& if_true,
                            const std::string& if_false) const {
    return fmt::format(fmt::runtime(dialect_.grammar.choice), condition, if_true, if_false);
}

std::string Emitter::convert(std::string_view value, std::string_view type) const {
    return fmt::format(fmt::runtime(dialect_.conversion), value, type);
}

std::string Emitter::bit_cast(std::string_view value, Type from, Type to) const {
    const std::size_t width = size_of(is_float(from) ? from : to) == 8 ? 1 : 0;
    std::string text(value);
    if (is_float(from)) text = fmt::format(fmt::runtime(dialect_.to_bits[width]), text);
    text = convert(text, dialect_.value_type(is_float(to) ? unsigned_like(to) : to));
    return is_float(to) ? fmt::format(fmt::runtime(dialect_.from_bits[width]), text) : text;
}

std::string Emitter::type_of(ir::Value value) const {
    const Type type = function_[value].type;
    return fmt::format("{}{}", is_float(type) ? dialect_.exact_qualifier : "",
                       dialect_.value_type(type));
}

std::string Emitter::literal(Scalar scalar) const {
    const Type type = scalar.type;
    if (type == Type::boolean) return scalar.bits != 0 ? "true" : "false";
    const std::string_view length = size_of(type) == 8 ? dialect_.long_suffix : "";
    const Grammar& grammar = dialect_.grammar;
    const std::string bits =
        fmt::format("0x{:x}{}{}", scalar.bits, grammar.unsigned_suffix, length);
    std::string text = scalar.text();
    if (is_float(type)) {
        const double magnitude = std::abs(scalar.as_double());
        const double smallest = type == Type::float32 ? 0x1p-126 : 0x1p-1022;
        const bool is_ordinary =
            scalar.bits == 0 || (magnitude >= smallest && magnitude < INFINITY);
        if (!is_ordinary) return bit_cast(bits, unsigned_like(type), type);
        if (grammar.reads_floats_as_doubles) text = Scalar::of(scalar.as_double()).text();
        if (text.find_first_of(".e") == std::string::npos) text += ".0";
        text += type == Type::float32 ? grammar.float_suffix : dialect_.double_suffix;
    } else if (is_signed_integer(type) && scalar.as_signed() == lowest_of(type)) {
        return convert(bits, dialect_.value_type(type));
    } else {
        text += fmt::format(
            "{}{}", is_signed_integer(type) ? grammar.signed_suffix : grammar.unsigned_suffix,
            length);
    }
    return text.starts_with('-') ? fmt::format("({})", text) : text;
}

std::string Emitter::name(ir::Value value) const {
    const ir::Inst& inst = function_[value];
    if (inst.op == Op::constant) return literal({inst.type, inst.imm});
    return fmt::format("v{}", static_cast<std::uint32_t>(value));
}

}  // namespace fw::codegen::source
