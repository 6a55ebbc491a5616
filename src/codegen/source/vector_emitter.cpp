#include "codegen/source/vector_emitter.h"

#include <algorithm>
#include <utility>

#include "ir/analysis.h"

namespace fw::codegen::source {
namespace {

using ir::Op;
using ir::Type;

/// A mask has 32 bits in each lane, all alike, whatever was compared.
std::string vector_of(Type type) {
    return type == Type::boolean ? "maskv" : VectorEmitter::suffix_of(type) + "v";
}

std::string lanes_converted(const std::string& value, Type type) {
    return fmt::format("FW_CONVERT({}, {})", value, vector_of(type));
}

std::string compared(const std::string& a, std::string_view how, const std::string& b, Type type) {
    const std::string test = fmt::format("{} {} {}", a, how, b);
    return size_of(type) == 8 ? lanes_converted(test, Type::boolean) : test;
}

std::string selected(const std::string& mask, const std::string& a, const std::string& b,
                     Type type) {
    return fmt::format("fw_select_{}({}, {}, {})",
                       VectorEmitter::suffix_of(type == Type::boolean ? Type::int32 : type), mask,
                       a, b);
}

}  // namespace

VectorEmitter::VectorEmitter(const ir::Function& function,
                             const std::vector<bool>& varying_parameters)
    : Emitter(c_dialect(), function),
      has_lanes_(std::ranges::count(varying_parameters, true) > 0),
      varying_(find_varying(function, varying_parameters)) {}

std::string VectorEmitter::suffix_of(DType type) {
    const char kind = type >= DType::float32 ? 'f' : (is_signed_integer(type) ? 'i' : 'u');
    return fmt::format("{}{}", kind, bits_of(type));
}

std::string VectorEmitter::vector(ir::Value value) const {
    const Type type = function_[value].type;
    if (varies(value)) return name(value);
    if (type == Type::boolean) return fmt::format("fw_i32(-(int){})", name(value));
    return fmt::format("fw_{}({})", suffix_of(type), name(value));
}

std::string VectorEmitter::gather(DType stored, std::string_view array,
                                  const std::string& offsets) const {
    return fmt::format("fw_gather_{}({}, {}, {})", suffix_of(stored), array, offsets,
                       active_and(""));
}

std::string VectorEmitter::type_of(ir::Value value) const {
    return varies(value) ? vector_of(function_[value].type) : Emitter::type_of(value);
}

std::string VectorEmitter::assigned(ir::Value value, ir::Value variable) const {
    return varies(variable) ? vector(value) : name(value);
}

std::string VectorEmitter::length_of(const ir::Local& local) const {
    return Emitter::length_of(local) + (has_lanes_ ? " * FW_LANES" : "");
}

std::string VectorEmitter::active_and(const std::string& mask) const {
    if (active_.empty()) return mask.empty() ? "fw_i32(-1)" : mask;
    return mask.empty() ? active_ : fmt::format("{} & {}", active_, mask);
}

void VectorEmitter::statement(ir::Value value, const ir::Inst* owner, Component component) {
    const ir::Inst& inst = function_[value];
    if (inst.op == Op::loop) {
        const bool was_masked = std::exchange(is_in_masked_loop_, varies(value));
        varies(value) ? masked_loop(value, component) : Emitter::statement(value, owner, component);
        is_in_masked_loop_ = was_masked;
    } else if (inst.op == Op::exit_if && is_in_masked_loop_) {
        masked_exit(inst, *owner);
    } else if (inst.op == Op::store && has_lanes_) {
        const Type type = function_.locals[inst.ref].type;
        line("FW_SCATTER(local{}, {}, {}, {});", inst.ref, local_offsets(inst),
             (type == Type::boolean ? "-" : "") + vector(inst.args[1]), active_and(""));
    } else if (!varies(value) || names_parameter(inst.op)) {
        Emitter::statement(value, owner, component);
    } else if (inst.op == Op::branch) {
        masked_branch(value, component);
    } else if (inst.op == Op::check) {
        line("if (fw_any({})) {}", active_and("~" + name(inst.args[0])), failure(inst));
    } else {
        line("{} = {};", declaration(value), vector_expression(inst));
    }
}

void VectorEmitter::masked_branch(ir::Value value, Component component) {
    const ir::Inst& inst = function_[value];
    // An arm with nothing to compute only gives the results their first values.
    const auto idle =
        std::ranges::find_if(inst.blocks, [](auto& arm) { return arm.insts.empty(); });
    const bool has_idle = idle != inst.blocks.end();
    for (std::size_t i = 0; i < inst.results.size(); ++i)
        line("{} = {};", declaration(inst.results[i]), has_idle ? vector(idle->yields[i]) : "{0}");
    for (const ir::Block& arm : inst.blocks) {
        if (has_idle && &arm == &*idle) continue;
        const bool is_first = &arm == inst.blocks.data();
        const std::string mask = fmt::format("{}_{}", is_first ? "then" : "else", name(value));
        line("const maskv {} = {};", mask, active_and((is_first ? "" : "~") + name(inst.args[0])));
        const std::string_view test = is_first && inst.flags.unlikely ? dialect_.unlikely : "{0}";
        const std::string outer = std::exchange(active_, mask);
        block("if (" + fmt::format(fmt::runtime(test), "fw_any(" + mask + ")") + ")", [&] {
            statements(arm, nullptr, component);
            assign_where(mask, inst.results, arm.yields.data());
        });
        active_ = outer;
    }
}

void VectorEmitter::masked_loop(ir::Value value, Component component) {
    const ir::Inst& inst = function_[value];
    for (const ir::Value result : inst.results) line("{} = {{0}};", declaration(result));
    const std::string mask = "looping_" + name(value);
    line("maskv {} = {};", mask, active_and(""));
    const std::string outer = std::exchange(active_, mask);
    loop(inst, component);
    active_ = outer;
}

void VectorEmitter::masked_exit(const ir::Inst& inst, const ir::Inst& owner) {
    // Those that stay will be assigned again.
    assign_where(active_, owner.results, inst.args.data() + 1);
    line("{} &= ~{};", active_, vector(inst.args[0]));
    line("if (!fw_any({})) break;", active_);
}

void VectorEmitter::assign_where(const std::string& mask, const ir::Values& variables,
                                 const ir::Value* values) {
    for (const ir::Value variable : variables) {
        line("{} = {};", name(variable),
             selected(mask, vector(*values++), name(variable), function_[variable].type));
    }
}

/// The lanes' own arrays are interleaved, so that one index in all of them is one vector.
std::string VectorEmitter::local_offsets(const ir::Inst& access) const {
    return fmt::format("fw_interleaved({})", vector(access.args[0]));
}

std::string VectorEmitter::local_load(const ir::Inst& load) const {
    const bool is_bool = load.type == Type::boolean;
    const std::string array = fmt::format("{}local{}", is_bool ? "(const uint8_t*)" : "", load.ref);
    // A table of floats holds their bits.
    const Type in_table = is_float(load.type) ? unsigned_like(load.type) : load.type;
    const std::string lanes = function_.locals[load.ref].table.empty()
                                  ? gather(load.type, array, local_offsets(load))
                                  : fmt::format("fw_pick_{}({}, {}, {})", suffix_of(in_table),
                                                array, vector(load.args[0]), active_and(""));
    return fmt::format("{}({}){}", is_bool ? "-" : "", vector_of(load.type), lanes);
}

std::string VectorEmitter::vector_expression(const ir::Inst& inst) const {
    const std::string a = vector(inst.args[0]);
    const Type from = function_[inst.args[0]].type;
    switch (inst.op) {
        case Op::select: return selected(a, vector(inst.args[1]), vector(inst.args[2]), inst.type);
        case Op::bitcast: return fmt::format("({}){}", vector_of(inst.type), a);
        case Op::convert:
            if (inst.type == Type::boolean) return compared(a, "!=", "0", from);
            return lanes_converted(from == Type::boolean ? "-" + a : a, inst.type);
        case Op::load: return local_load(inst);
        default: break;
    }
    if (info(inst.op).kind != ir::Kind::comparison) return vector_arithmetic(inst);
    return compared(a, operator_for(inst.op), vector(inst.args[1]), from);
}

std::string VectorEmitter::vector_arithmetic(const ir::Inst& inst) const {
    const Type type = inst.type;
    const std::string a = vector(inst.args.front());
    const std::string b = vector(inst.args.back());
    const auto plain = [&](Op op) { return fmt::format("{} {} {}", a, operator_for(op), b); };
    // Signed overflow is undefined in vectors too.
    const auto wrapping = [&](Op op) {
        if (!is_signed_integer(type)) return plain(op);
        return fmt::format("({0})(({1}){2} {3} ({1}){4})", vector_of(type),
                           vector_of(unsigned_like(type)), a, operator_for(op), b);
    };
    std::string negated = is_signed_integer(type) ? fmt::format("({})-({}){}", vector_of(type),
                                                                vector_of(unsigned_like(type)), a)
                                                  : "-" + a;
    if (is_float(type) && (inst.op == Op::mul || inst.op == Op::div))
        return fmt::format("fw_rounded_{}({})", vector_of(type), plain(inst.op));
    switch (inst.op) {
        case Op::add:
        case Op::sub:
        case Op::mul:
        case Op::shl: return wrapping(inst.op);
        case Op::rem: return fmt::format("{} % {}", a, b);
        case Op::fma:
            return fmt::format("fw_fma_{}({}, {}, {})", vector_of(type), a, vector(inst.args[1]),
                               b);
        case Op::sqrt: return fmt::format("fw_sqrt_{}({})", vector_of(type), a);
        case Op::neg: return negated;
        case Op::abs: return selected(compared(a, "<", "0", type), negated, a, type);
        case Op::min: return selected(compared(b, "<", a, type), b, a, type);
        case Op::max: return selected(compared(a, "<", b, type), b, a, type);
        case Op::bit_not: return "~" + a;
        default: return plain(inst.op);
    }
}

}  // namespace fw::codegen::source
