#include "derive/forward_mode.h"

#include <utility>

#include "derive/rules.h"
#include "ir/analysis.h"

namespace fw::derive {

using ir::Op;
using ir::Term;
using ir::Value;
using ir::Values;

ForwardMode::Tangents ForwardMode::tangents_of(Value value) {
    const auto known = tangents_.find(value);
    return known != tangents_.end()
               ? known->second
               : Tangents(directions_, {&out_, out_.number(slope_type(source_[value].type), 0)});
}

void ForwardMode::seed(Value value, std::size_t direction) {
    tangents_.erase(value);
    Tangents own = tangents_of(value);
    own[direction] = own[direction].number(1);
    tangents_[value] = own;
}

Values ForwardMode::with_tangents(std::span<const Value> values, const Values& targets) {
    Values all = mapped(values);
    for (std::size_t i = 0; i < targets.size(); ++i) {
        for (const Term tangent : activity_[targets[i]] ? tangents_of(values[i]) : Tangents())
            all.push_back(tangent.value);
    }
    return all;
}

void ForwardMode::bind_all(const Values& targets, const Values& all) {
    bind(targets, all);
    auto next = all.begin() + std::ssize(targets);
    for (const Value target : activity_.among(targets)) {
        Tangents& own = tangents_[target] = {};
        while (own.size() < directions_) own.push_back({&out_, *next++});
    }
}

void ForwardMode::visit_branch(const ir::Inst& inst) {
    const auto arm = [&](const ir::Block& block) {
        return out_.arm([&] {
            rewrite(block);
            return with_tangents(block.yields, inst.results);
        });
    };
    ir::Block if_true = arm(inst.blocks[0]);
    ir::Block if_false = arm(inst.blocks[1]);
    bind_all(inst.results, out_.branch(mapped(inst.args[0]), std::move(if_true),
                                       std::move(if_false), inst.flags.unlikely));
}

void ForwardMode::visit_loop(const ir::Inst& inst) {
    const ir::Block& body = inst.blocks[0];
    std::vector<ir::Type> types;
    for (const Value result : inst.results) types.push_back(source_[result].type);
    for (const Value result : activity_.among(inst.results))
        types.insert(types.end(), directions_, slope_type(source_[result].type));
    const ir::Inst* const outer = std::exchange(loop_, &inst);
    bind_all(inst.results,
             out_.loop(with_tangents(inst.args, body.carried), types, [&](const Values& carried) {
                 bind_all(body.carried, carried);
                 rewrite(body);
                 return with_tangents(body.yields, body.carried);
             }));
    loop_ = outer;
}

void ForwardMode::visit_local(Value value) {
    const ir::Inst& inst = source_[value];
    std::vector<std::uint32_t>& shadows = shadows_[inst.ref];
    while (shadows.size() < directions_)
        shadows.push_back(out_.add_local(source_.locals[inst.ref]));
    const Value index = mapped(inst.args[0]);
    for (std::size_t k = 0; k < directions_; ++k) {
        if (inst.op == Op::store) out_.store(shadows[k], index, tangents_of(inst.args[1])[k].value);
        if (inst.op == Op::load) tangents_[value].push_back({&out_, out_.load(shadows[k], index)});
    }
}

void ForwardMode::visit(Value value) {
    const ir::Inst& inst = source_[value];
    if (inst.op == Op::branch) return visit_branch(inst);
    if (inst.op == Op::loop) return visit_loop(inst);
    if (inst.op == Op::exit_if)
        return out_.exit_if(mapped(inst.args[0]),
                            with_tangents(std::span(inst.args).subspan(1), loop_->results));
    Rewriter::visit(value);
    if (inst.op == Op::load || inst.op == Op::store)
        return activity_.of_local(inst.ref) ? visit_local(value) : void();
    if (!activity_[value] || names_parameter(inst.op)) return;

    std::vector<Term> operands;
    // One rule costs half as much as two.
    const bool is_root = is_inverse_root(source_, inst);
    const Op op = is_root ? Op::rsqrt : inst.op;
    const Values& args = is_root ? source_[inst.args[1]].args : inst.args;
    for (const Value arg : args) operands.push_back({&out_, mapped(arg)});
    Tangents totals = tangents_of(value);
    for (std::size_t i = 0; i < operands.size(); ++i) {
        // A bitcast that is active has no rule, and `chained` says so.
        const Tangents own = inst.op == Op::bitcast ? Tangents(directions_, totals[0].number(1))
                                                    : tangents_of(args[i]);
        for (std::size_t k = 0; k < directions_; ++k) {
            if (is_zero(own[k])) continue;
            // A choice that comes later drops a product's NaN, so this mode need not guard it.
            const bool is_factor = (inst.op == Op::mul || inst.op == Op::fma) && i < 2;
            const Term part = is_factor ? own[k] * operands[1 - i]
                                        : chained(op, operands, {&out_, mapped(value)}, i, own[k]);
            totals[k] = accumulated(totals[k], part.to(totals[k].type()));
        }
    }
    tangents_[value] = totals;
}

}  // namespace fw::derive
