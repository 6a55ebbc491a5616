#include "codegen/llvm/access_groups.h"

#include <cstddef>

#include "codegen/llvm/transfer.h"

namespace fw::codegen::llvm {

AccessGroups::AccessGroups(Writer& out, const ir::Function& function, const Variant& variant,
                           const ir::ValueMap<bool>& varying)
    : out_(out), function_(function), variant_(variant), varying_(varying) {
    find_groups(function.body);
    for (auto& [array, origin] : origins_)
        origin = out.value("inttoptr i64 {} to ptr", cursor_field(out, array, offsetof(Cursor, at)));
}

std::int64_t AccessGroups::expand(ir::Value value, std::int64_t factor, Terms& terms) const {
    const ir::Inst& inst = function_[value];
    if (inst.op == ir::Op::constant) return factor * Scalar{inst.type, inst.imm}.as_signed();
    if (inst.op == ir::Op::convert) return expand(inst.args[0], factor, terms);
    if (inst.op == ir::Op::add)
        return expand(inst.args[0], factor, terms) + expand(inst.args[1], factor, terms);
    if (inst.op == ir::Op::mul && function_[inst.args[1]].op == ir::Op::constant)
        return expand(inst.args[0], expand(inst.args[1], factor, terms), terms);
    terms[value] += factor;
    return 0;
}

std::optional<ir::Value> AccessGroups::start_among(const Terms& terms, std::uint32_t array) const {
    std::optional<ir::Value> start;
    for (const auto& [term, factor] : terms) {
        if (!varying_[term]) continue;
        const ir::Inst& inst = function_[term];
        if (start || inst.op != ir::Op::input || function_.parameters[inst.ref].of != array)
            return std::nullopt;
        start = term;
    }
    return start;
}

void AccessGroups::find_groups(const ir::Block& block) {
    // By array, operation and terms, and then by the constant.
    std::map<std::tuple<std::uint32_t, ir::Op, Terms>, std::multimap<std::int64_t, ir::Value>> all;
    for (const ir::Value value : block.insts) {
        const ir::Inst& inst = function_[value];
        for (const ir::Block& inner : inst.blocks) find_groups(inner);
        if ((inst.op != ir::Op::read && inst.op != ir::Op::write) ||
            function_.parameters[inst.ref].whole_axes > 0)
            continue;
        Terms terms;
        const std::int64_t constant = expand(inst.args[0], 1, terms);
        all[{inst.ref, inst.op, std::move(terms)}].emplace(constant, value);
    }
    for (const auto& [key, accesses] : all) {
        const auto& [array, op, terms] = key;
        const std::optional<ir::Value> start = start_among(terms, array);
        if (!start) continue;
        origins_[array];
        const std::optional<int> step = known_step(variant_.bindings[function_[*start].ref], 1);
        const bool is_write = op == ir::Op::write;
        const int widest = widest_record(out_, function_.parameters[array].type, step);
        Group* group = nullptr;
        for (const auto& [constant, value] : accesses) {
            if (group == nullptr || constant - group->lowest >= widest ||
                (is_write && constant > group->lowest + group->offsets.back() + 1))
                group = &groups_.emplace_back(Group{*start, terms, step, constant});
            const auto offset = static_cast<int>(constant - group->lowest);
            if (group->offsets.empty() || group->offsets.back() != offset)
                group->offsets.push_back(offset);
            ++group->waiting;
            members_[value] = {groups_.size() - 1, group->offsets.size() - 1};
        }
    }
}

Records AccessGroups::records_of(const Group& group, std::uint32_t array, RegOf reg) {
    const DType type = function_.parameters[array].type;
    const auto& [first, stride] = offsets_.at(group.start);
    std::string sum = out_.value("add i64 {}, {}", first, group.lowest);
    for (const auto& [term, factor] : group.terms) {
        if (term == group.start) continue;
        const Reg own = reg(term);
        const std::string wide =
            size_of(own.type) == 8 ? own.name : out_.value("sext {} to i64", out_.typed(own));
        sum = out_.value("add i64 {}, {}", sum, out_.value("mul i64 {}, {}", wide, factor));
    }
    return {type,
            out_.value("getelementptr {}, ptr {}, i64 {}", Writer::stored_type(type),
                       origins_.at(array), sum),
            out_.value("mul i64 {}, {}", stride, size_of(type)), group.step, group.offsets};
}

Reg AccessGroups::access(ir::Value value, RegOf reg) {
    const ir::Inst& inst = function_[value];
    const DType type = function_.parameters[inst.ref].type;
    const auto [number, place] = members_.at(value);
    Group& group = groups_[number];
    if (inst.op == ir::Op::read) {
        if (group.vectors.empty())
            group.vectors = InterleavedAccess(out_, chunk_, records_of(group, inst.ref, reg)).load();
        return out_.to_carrier(group.vectors[place], type, true);
    }
    group.vectors.resize(group.offsets.size());
    group.vectors[place] = out_.from_carrier(out_.spread(reg(inst.args[1])), type);
    if (--group.waiting == 0)
        InterleavedAccess(out_, chunk_, records_of(group, inst.ref, reg)).store(group.vectors);
    return {};
}

}  // namespace fw::codegen::llvm
