#include <algorithm>
#include <span>

#include <bit>
#include "ir/function.h"
#include "support/fail.h"

namespace fw::ir {
namespace {

bool accepts(Domain domain, Type type) {
    switch (domain) {
        case Domain::number: return type != Type::boolean;
        case Domain::real: return is_float(type);
        case Domain::integer: return is_integer(type);
        case Domain::logical: return !is_float(type);
        default: return true;
    }
}

class Verifier {
public:
    explicit Verifier(const Function& function) : function_(function), visible_(function) {}

    void verify(const Block& block, const Inst* owner) {
        Values defined = block.carried;
        for (const Value value : defined) visible_[value] = true;
        for (const Value value : block.insts) {
            current_ = value;
            const Inst& inst = function_[value];
            require(!visible_[value], "is in two places");
            require(info(inst.op).kind != Kind::leaf, "does not belong in a block");
            require(info(inst.op).operands < 0 || std::ssize(inst.args) == info(inst.op).operands,
                    "has the wrong number of operands");
            require_visible(inst.args);
            require(inst.type == promoted(inst.type), "has a storage type");
            require(well_typed(inst, owner), "is mistyped or misplaced");
            for (const Block& inner : inst.blocks) verify(inner, &inst);
            defined.push_back(value);
            visible_[value] = true;
            for (const Value result : inst.results) {
                defined.push_back(result);
                visible_[result] = true;
            }
        }
        require_visible(block.yields);
        for (const Value value : defined) visible_[value] = false;
    }

private:
    void require(bool holds, std::string_view problem) const {
        if (holds) return;
        internal_error(fmt::format("v{} ({}) {}", static_cast<std::uint32_t>(current_),
                                   info(function_[current_].op).name, problem));
    }

    void require_visible(const Values& values) const {
        for (const Value value : values) {
            require(static_cast<std::size_t>(value) < function_.insts.size() &&
                        (visible_[value] || function_[value].op == Op::constant),
                    "uses a value that is not in scope");
        }
    }

    bool same_types(std::span<const Value> a, std::span<const Value> b) const {
        const auto type_of = [&](Value value) { return function_[value].type; };
        return std::ranges::equal(a, b, {}, type_of, type_of);
    }

    bool names_component(const Inst& inst) const {
        return inst.ref < function_.parameters.size() &&
               std::cmp_less(inst.imm, function_.parameters[inst.ref].width);
    }

    bool is_sound_access(const Inst& inst) const {
        const auto has_its_type = [&](Value value) { return function_[value].type == inst.type; };
        return names_component(inst) && function_.parameters[inst.ref].is_indexed &&
               (inst.op == Op::read || function_.parameters[inst.ref].is_output()) &&
               is_signed_integer(function_[inst.args[0]].type) &&
               std::all_of(inst.args.begin() + 1, inst.args.end(), has_its_type);
    }

    bool well_typed(const Inst& inst, const Inst* owner) const {
        const auto arg = [&](std::size_t i) { return function_[inst.args[i]].type; };
        const auto accesses = [&](Type type) {
            return inst.ref < function_.locals.size() && arg(0) == Type::int32 &&
                   function_.locals[inst.ref].type == type &&
                   std::cmp_less(inst.imm, std::max(function_.locals[inst.ref].shared_width, 1));
        };
        const auto yields = [&](std::size_t block, const Values& expected) {
            return same_types(inst.blocks[block].yields, expected);
        };
        if (is_indexed_access(inst.op)) return is_sound_access(inst);
        const bool may_diverge =
            owner != nullptr && owner->op != Op::loop && inst.op != Op::exchange;
        if (needs_team(inst.op) && (may_diverge || !std::has_single_bit(inst.imm))) return false;
        switch (inst.op) {
            case Op::input:
                return names_component(inst) && function_.parameters[inst.ref].role != Role::out;
            case Op::output:
                return names_component(inst) && owner == nullptr &&
                       function_.parameters[inst.ref].is_output();
            case Op::load: return accesses(inst.type);
            case Op::tally:
            case Op::store: return accesses(arg(1)) && function_.locals[inst.ref].table.empty();
            case Op::check: return arg(0) == Type::boolean && inst.ref < function_.faults.size();
            case Op::guard:
                return arg(0) == inst.type && arg(1) == Type::boolean &&
                       inst.ref < function_.faults.size();
            case Op::variable:
            case Op::derivative: return arg(0) == inst.type;
            case Op::print: return inst.ref < function_.formats.size();
            case Op::await_earlier: return owner == nullptr;
            case Op::barrier: return true;
            case Op::exchange: return arg(0) == inst.type;
            case Op::ballot_count: return arg(0) == Type::boolean;
            case Op::compress: return arg(0) == Type::uint32 && arg(1) == Type::boolean;
            case Op::branch:
                return arg(0) == Type::boolean && inst.blocks.size() == 2 &&
                       yields(0, inst.results) && yields(1, inst.results);
            case Op::loop:
                return inst.blocks.size() == 1 && same_types(inst.blocks[0].carried, inst.args) &&
                       yields(0, inst.args);
            case Op::exit_if:
                return owner != nullptr && owner->op == Op::loop && !inst.args.empty() &&
                       arg(0) == Type::boolean &&
                       same_types(std::span(inst.args).subspan(1), owner->results);
            case Op::retain:
            case Op::select:
                return arg(0) == Type::boolean && arg(1) == inst.type && arg(2) == inst.type;
            case Op::sloped: return arg(0) == inst.type && arg(1) == inst.type;
            case Op::hidden_zero: return inst.type == Type::uint32;
            case Op::convert: return true;
            case Op::bitcast: return size_of(arg(0)) == size_of(inst.type);
            case Op::unpack_half: return arg(0) == Type::uint32 && inst.type == Type::float32;
            case Op::pack_half: return arg(0) == Type::float32 && inst.type == Type::uint32;
            default: break;
        }
        const bool compares = info(inst.op).kind == Kind::comparison;
        return accepts(info(inst.op).domain, arg(0)) &&
               inst.type == (compares ? Type::boolean : arg(0)) &&
               std::ranges::all_of(inst.args, [&](Value v) { return function_[v].type == arg(0); });
    }

    const Function& function_;
    ValueMap<bool> visible_;
    Value current_{};
};

}  // namespace

void verify(const Function& function) {
    Verifier(function).verify(function.body, nullptr);
}

}  // namespace fw::ir
