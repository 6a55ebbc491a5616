#include "ir/interpreter.h"
#include <algorithm>
#include <ranges>
#include "ir/analysis.h"
#include "ir/evaluate.h"

namespace fw::ir {

Interpreter::Interpreter(const Function& function) : function_(function) {
    Member member{0, ValueMap<std::uint64_t>(function), {}};
    for (std::size_t i = 0; i < function.insts.size(); ++i) {
        member.values[static_cast<Value>(i)] = function.insts[i].imm;
    }
    for (const Local& local : function.locals) {
        member.locals.push_back(local.table);
        member.locals.back().resize(std::size_t{local.length} * std::max(local.shared_width, 1));
    }
    for (const int size = team_size(function); member.number < size; ++member.number)
        team_.push_back(member);
    function.walk(function.body, [&](Value value, const Inst& inst) {
        if (inst.op == Op::input) inputs_.push_back(value);
        if (inst.op == Op::output) outputs_.push_back(value);
    });
}

std::uint32_t Interpreter::run(Outside outside) {
    outside_ = &outside;
    meter_ = &WorkMeter::own();
    for (Member& member : team_) {
        for (const Value input : inputs_)
            member.values[input] = outside(function_[input], member.number, {});
    }
    if (take_turns(function_.body, nullptr, team_) == Flow::fault) return status_;
    for (const Member& member : team_) {
        for (const Value output : outputs_) {
            outside(function_[output], member.number,
                    {&member.values[function_[output].args[0]], 1});
        }
    }
    return 0;
}

/// Taking turns at each instruction keeps the team in step.
Interpreter::Flow Interpreter::take_turns(const Block& block, const Inst* loop,
                                          std::span<Member> members) {
    for (const Value value : block.insts) {
        const Inst& inst = function_[value];
        const auto needs_others = [&](const Block& inner) {
            return std::ranges::any_of(inner.insts,
                                       [&](Value own) { return needs_team(function_[own].op); });
        };
        Flow flow = Flow::next;
        if (team_.size() > 1 && std::ranges::any_of(inst.blocks, needs_others)) {
            flow =
                inst.op == Op::loop ? loop_together(inst, members) : branch_together(inst, members);
        } else {
            for (Member& member : members) {
                if (flow != Flow::fault) flow = execute(member, value, loop);
            }
        }
        if (flow != Flow::next) return flow;
    }
    return Flow::next;
}

Interpreter::Flow Interpreter::loop_together(const Inst& loop, std::span<Member> members) {
    const Block& body = loop.blocks[0];
    for (const Values* given = &loop.args;; given = &body.yields) {
        for (Member& member : members) assign(member, body.carried, given->data());
        const Flow flow = take_turns(body, &loop, members);
        if (flow != Flow::next) return flow == Flow::exit ? Flow::next : flow;
    }
}

/// Neighbours that agree go through their arm together.
Interpreter::Flow Interpreter::branch_together(const Inst& branch, std::span<Member> members) {
    const auto arm_of = [&](const Member& own) { return own.values[branch.args[0]] != 0 ? 0 : 1; };
    while (!members.empty()) {
        const int side = arm_of(members[0]);
        const std::span alike(members.begin(), std::ranges::find(members, 1 - side, arm_of));
        if (take_turns(branch.blocks[side], nullptr, alike) == Flow::fault) return Flow::fault;
        for (Member& member : alike)
            assign(member, branch.results, branch.blocks[side].yields.data());
        members = members.subspan(alike.size());
    }
    return Flow::next;
}

/// The first member holds the team's own arrays.
std::uint64_t& Interpreter::local_element(Member& member, const Inst& access, std::uint64_t index) {
    const int width = function_.locals[access.ref].shared_width;
    return width > 0 ? team_[0].locals[access.ref].at(index * width + access.imm)
                     : member.locals[access.ref].at(index);
}

Interpreter::Flow Interpreter::execute(Member& member, const Block& block, const Inst* loop) {
    for (const Value value : block.insts) {
        if (const Flow flow = execute(member, value, loop); flow != Flow::next) return flow;
    }
    return Flow::next;
}

Interpreter::Flow Interpreter::execute(Member& member, Value value, const Inst* loop) {
    constexpr int cost_of_interpreting = 16;
    meter_->count(cost_of_interpreting);
    const Inst& inst = function_[value];
    std::array<std::uint64_t, 3> args{};
    for (std::size_t i = 0; i < std::min(inst.args.size(), args.size()); ++i)
        args[i] = member.values[inst.args[i]];
    std::uint64_t& result = member.values[value];
    const auto voters = [&](Value vote) {
        return std::views::filter(team_,
                                  [vote](const Member& any) { return any.values[vote] != 0; });
    };
    switch (inst.op) {
        case Op::await_earlier: result = 0; break;
        case Op::prefault:
        case Op::barrier:
        case Op::hidden_zero:
        case Op::input:
        case Op::output: break;
        case Op::load: result = local_element(member, inst, args[0]); break;
        case Op::store: local_element(member, inst, args[0]) = args[1]; break;
        case Op::tally: local_element(member, inst, args[0]) += args[1]; break;
        case Op::exchange: result = team_[member.number ^ inst.imm].values[inst.args[0]]; break;
        case Op::ballot_count: result = std::ranges::distance(voters(inst.args[0])); break;
        case Op::compress:
            result = 0;
            for (int place = 0; const Member& other : voters(inst.args[1])) {
                if (place++ == member.number) result = other.values[inst.args[0]];
            }
            break;
        case Op::check:
            if (args[0] != 0) break;
            status_ = inst.ref + 1;
            return Flow::fault;
        case Op::branch: {
            const Block& arm = inst.blocks[args[0] != 0 ? 0 : 1];
            if (execute(member, arm, nullptr) == Flow::fault) return Flow::fault;
            assign(member, inst.results, arm.yields.data());
            break;
        }
        case Op::loop: return execute_loop(member, inst);
        case Op::exit_if:
            if (args[0] == 0) break;
            assign(member, loop->results, inst.args.data() + 1);
            return Flow::exit;
        default:
            result = is_pure(inst.op)
                         ? evaluate(inst.op, inst.type, function_[inst.args.back()].type, args)
                         : (*outside_)(inst, member.number, args);
    }
    return Flow::next;
}

Interpreter::Flow Interpreter::execute_loop(Member& member, const Inst& loop) {
    const Block& body = loop.blocks[0];
    assign(member, body.carried, loop.args.data());
    for (;;) {
        meter_->count(1);  // An endless loop may have no instructions.
        const Flow flow = execute(member, body, &loop);
        if (flow != Flow::next) return flow == Flow::exit ? Flow::next : flow;
        assign(member, body.carried, body.yields.data());
    }
}

/// All at once, since a loop's variables may swap.
void Interpreter::assign(Member& member, const Values& targets, const Value* sources) {
    in_transit_.resize(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) in_transit_[i] = member.values[sources[i]];
    for (std::size_t i = 0; i < targets.size(); ++i) member.values[targets[i]] = in_transit_[i];
}

}  // namespace fw::ir
