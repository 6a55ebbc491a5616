#include "codegen/source/vector_accesses.h"

#include <algorithm>
#include <bit>

namespace fw::codegen::source {
namespace {

using ir::Op;
using ir::Value;

class AccessJoiner {
public:
    AccessJoiner(const ir::Function& function, const Variant& variant, int most_lanes)
        : function_(function), variant_(variant), most_lanes_(most_lanes), divisors_(function, 1) {}

    std::map<const ir::Inst*, VectorLane> find() && {
        function_.walk(function_.body, [&](Value value, const ir::Inst& inst) {
            inst.op == Op::loop ? note_counters(inst) : note_divisor(value, inst);
        });
        join_in(function_.body);
        return std::move(joined_);
    }

private:
    /// Its members are at `base` plus `start`, plus their lanes.
    struct Vector {
        Op op;
        std::uint32_t array;
        Value base;
        std::uint64_t start;
        int lanes;

        auto operator<=>(const Vector&) const = default;
    };
    /// In the order of the code, with their lanes.
    using Members = std::vector<std::pair<Value, int>>;

    bool is_constant(Value value) const { return function_[value].op == Op::constant; }

    /// A power of two that divides the integer, up to `vector_alignment`.
    int divisor_of(Value value) const {
        if (!is_constant(value)) return divisors_[value];
        return 1 << std::countr_zero(function_[value].imm | unsigned{vector_alignment});
    }

    void note_divisor(Value value, const ir::Inst& inst) {
        if (!is_integer(inst.type) || inst.args.empty() ||
            !is_integer(function_[inst.args[0]].type))
            return;
        const int a = divisor_of(inst.args.front());
        const int b = divisor_of(inst.args.back());
        switch (inst.op) {
            case Op::add:
            case Op::sub:
            case Op::convert: divisors_[value] = std::min(a, b); break;
            case Op::mul: divisors_[value] = std::min(a * b, vector_alignment); break;
            case Op::bit_and: divisors_[value] = std::max(a, b); break;
            default: break;
        }
    }

    void note_counters(const ir::Inst& loop) {
        const ir::Block& body = loop.blocks[0];
        for (std::size_t i = 0; i < body.carried.size(); ++i) {
            const ir::Inst& next = function_[body.yields[i]];
            if (next.op == Op::add && next.args[0] == body.carried[i] && is_integer(next.type))
                divisors_[body.carried[i]] =
                    std::min(divisor_of(loop.args[i]), divisor_of(next.args[1]));
        }
    }

    /// The one that it could be a part of, and its lane there.
    std::optional<std::pair<Vector, int>> vector_of(const ir::Inst& access) const {
        if ((access.op != Op::read && access.op != Op::write) ||
            !variant_.bindings[access.ref].aligned)
            return std::nullopt;
        Value base = access.args[0];
        std::uint64_t distance = 0;
        for (; function_[base].op == Op::add && is_constant(function_[base].args[1]);
             base = function_[base].args[0])
            distance += function_[function_[base].args[1]].imm;
        const int lanes =
            std::min({vector_alignment / size_of(function_.parameters[access.ref].type),
                      most_lanes_, is_constant(base) ? 1 : divisor_of(base)});
        if (lanes == 1) return std::nullopt;
        const auto lane = static_cast<int>(distance & (lanes - 1));
        return std::pair(Vector{access.op, access.ref, base, distance - lane, lanes}, lane);
    }

    /// Whether a member of the vector must not move across the instruction.
    bool stops(const ir::Inst& inst, const Vector& vector) const {
        if (inst.op == Op::check || inst.op == Op::barrier) return true;
        return is_indexed_access(inst.op) && (inst.op != Op::read || vector.op != Op::read) &&
               (inst.ref == vector.array || variant_.in_place);
    }

    void join_in(const ir::Block& block) {
        std::map<Vector, Members> open;
        for (const Value value : block.insts) {
            const ir::Inst& inst = function_[value];
            const auto own = vector_of(inst);
            const auto close_at = [&](Value /*value*/, const ir::Inst& met) {
                std::erase_if(open, [&](const auto& entry) {
                    return stops(met, entry.first) && !(own && own->first == entry.first);
                });
            };
            close_at(value, inst);
            if (inst.op == Op::exit_if) open.clear();
            for (const ir::Block& inner : inst.blocks) {
                function_.walk(inner, close_at);
                join_in(inner);
            }
            if (own && add(open[own->first], value, own->second, own->first.lanes))
                open.erase(own->first);
        }
    }

    /// Returns whether that has completed the vector.
    bool add(Members& members, Value value, int lane, int lanes) {
        if (std::ranges::count(members, lane, &Members::value_type::second) > 0) members.clear();
        members.emplace_back(value, lane);
        if (std::ssize(members) < lanes) return false;
        for (const auto& [member, place] : members)
            joined_[&function_[member]] = {members[0].first, place, lanes, member == value};
        return true;
    }

    const ir::Function& function_;
    const Variant& variant_;
    int most_lanes_;
    ir::ValueMap<int> divisors_;
    std::map<const ir::Inst*, VectorLane> joined_;
};

}  // namespace

std::map<const ir::Inst*, VectorLane> find_vector_accesses(const ir::Function& function,
                                                           const Variant& variant, int most_lanes) {
    return AccessJoiner(function, variant, most_lanes).find();
}

}  // namespace fw::codegen::source
