#include "codegen/llvm/access_groups.h"

#include <climits>
#include <cstddef>
#include <ranges>

namespace fw::codegen::llvm {

AccessGroups::AccessGroups(Writer& out, const ir::Function& function, const Variant& variant,
                           const ir::ValueMap<bool>& varying)
    : out_(out), function_(function), variant_(variant), varying_(varying) {
    find_groups(function.body);
    for (auto& [i, array] : arrays_) {
        array = {out.value("inttoptr i64 {} to ptr", cursor_field(out, i, offsetof(Cursor, at))),
                 out.value("icmp ne i64 {}, 0", cursor_field(out, i, offsetof(Cursor, stream)))};
    }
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

bool AccessGroups::counts_trips(ir::Value value) const {
    const ir::Inst& inst = function_[value];
    return inst.op == ir::Op::carried ||
           std::ranges::any_of(inst.args, [&](ir::Value arg) { return counts_trips(arg); });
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
        ir::Values starts;
        std::ranges::copy_if(std::views::keys(terms), std::back_inserter(starts),
                             [&](ir::Value term) { return varying_[term]; });
        const bool is_write = op == ir::Op::write;
        if (starts.empty() ? is_write
                           : starts.size() > 1 || function_[starts[0]].op != ir::Op::input)
            continue;
        const auto start = starts.empty() ? std::nullopt : std::optional(starts[0]);
        arrays_.try_emplace(array);
        const std::optional<int> step =
            start ? known_step(variant_.bindings[function_[*start].ref], 1) : 1;
        const int widest = widest_record(out_, function_.parameters[array].type, step);
        const auto is_alike = [&](const auto& other) {
            return std::get<0>(other.first) == std::get<0>(key);
        };
        const auto goes_down_rows = [&](const auto& term) {
            return function_[term.first].op == ir::Op::mul && counts_trips(term.first);
        };
        const int rows = std::ranges::any_of(terms, goes_down_rows)
                             ? INT_MAX
                             : static_cast<int>(std::ranges::count_if(all, is_alike));
        Group* group = nullptr;
        for (const auto& [constant, value] : accesses) {
            if (group == nullptr || constant - group->lowest >= widest)
                group = &groups_.emplace_back(Group{start, terms, step, rows, constant});
            const auto offset = static_cast<int>(constant - group->lowest);
            if (group->offsets.empty() || group->offsets.back() != offset)
                group->offsets.push_back(offset);
            ++group->waiting;
            members_[value] = {groups_.size() - 1, group->offsets.size() - 1};
        }
    }
}

std::string AccessGroups::pointer_to(const Group& group, std::uint32_t array, RegOf reg) {
    const std::string element = Writer::stored_type(function_.parameters[array].type);
    std::string pointer = arrays_.at(array).origin;
    const auto advance = [&](const auto& numbers) {
        pointer = out_.value("getelementptr {}, ptr {}, i64 {}", element, pointer, numbers);
    };
    if (group.start) advance(offsets_.at(*group.start)->first_position(chunk_));
    for (const auto& [term, factor] : group.terms) {
        if (term == group.start) continue;
        const Reg own = reg(term);
        const std::string wide =
            size_of(own.type) == 8 ? own.name : out_.value("sext {} to i64", out_.typed(own));
        advance(out_.value("mul i64 {}, {}", wide, factor));
    }
    advance(group.lowest);
    return pointer;
}

std::string AccessGroups::distance_ahead(const Group& group, int size) {
    // What is on its way for all the rows must fit in the first cache.
    constexpr int nearest = 512;
    const int distance = std::max(2 * prefetch_distance / group.rows, nearest);
    const int step = group.step.value_or(0);
    if (distance >= prefetch_distance || step <= 0) return {};
    if (variant_.rank == 1 || !chunk_.may_be_part()) return std::to_string(distance);
    // After the end of the run comes the start of the next, which is far from it in memory.
    const std::string lanes =
        out_.call("i64", "llvm.smin.i64",
                  {{"i64", std::to_string(distance / (step * size))}, {"i64", "%count"}});
    const std::string wraps =
        out_.value("icmp sge i64 {}, %count", out_.value("add i64 {}, {}", chunk_.first, lanes));
    const std::string jump =
        out_.value("sub i64 {}, {}", offsets_.at(group.start.value())->row_stride(),
                   out_.value("mul i64 %count, {}", step));
    const std::string numbers =
        out_.value("add i64 {}, {}", out_.value("mul i64 {}, {}", lanes, step),
                   out_.value("select i1 {}, i64 {}, i64 0", wraps, jump));
    return out_.value("mul i64 {}, {}", numbers, size);
}

Records AccessGroups::records_of(const Group& group, std::uint32_t array, RegOf reg) {
    const DType type = function_.parameters[array].type;
    const std::string& stride = offsets_.at(group.start.value())->stride();
    return {type,
            pointer_to(group, array, reg),
            out_.value("mul i64 {}, {}", stride, size_of(type)),
            group.step,
            group.offsets,
            distance_ahead(group, size_of(type))};
}

Reg AccessGroups::access(ir::Value value, RegOf reg) {
    const ir::Inst& inst = function_[value];
    const DType type = function_.parameters[inst.ref].type;
    const auto [which, place] = members_.at(value);
    Group& group = groups_[which];
    if (!group.start) {
        const std::string number = out_.value("load {}, ptr {}, align 1", Writer::stored_type(type),
                                              pointer_to(group, inst.ref, reg));
        return out_.to_carrier(number, type, false);
    }
    if (inst.op == ir::Op::read) {
        if (group.vectors.empty())
            group.vectors =
                InterleavedAccess(out_, chunk_, records_of(group, inst.ref, reg)).load();
        return out_.to_carrier(group.vectors[place], type, true);
    }
    group.vectors.resize(group.offsets.size());
    group.vectors[place] = out_.from_carrier(out_.spread(reg(inst.args[1])), type);
    if (--group.waiting == 0) {
        InterleavedAccess(out_, chunk_, records_of(group, inst.ref, reg))
            .store(group.vectors, arrays_.at(inst.ref).streams);
    }
    return {};
}

}  // namespace fw::codegen::llvm
