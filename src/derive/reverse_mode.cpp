#include "derive/reverse_mode.h"

#include <algorithm>
#include <ranges>

#include "derive/rules.h"
#include "ir/analysis.h"
#include "ir/passes.h"
#include "support/fail.h"

namespace fw::derive {

using ir::Op;
using ir::Term;
using ir::Type;
using ir::Value;
using ir::Values;

namespace {

Values joined(Values head, const Values& tail) {
    head.insert(head.end(), tail.begin(), tail.end());
    return head;
}

std::vector<Type> types_of(const ir::Builder& b, const Values& values) {
    std::vector<Type> types;
    for (const Value value : values) types.push_back(b.type_of(value));
    return types;
}

/// What those blocks read and do not define, once each.
Values read_by(const ir::Function& function, std::span<const ir::Block> blocks) {
    Values all;
    for (const ir::Block& block : blocks) all = joined(all, free_values(function, block));
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    return all;
}

class LocalSplitter final : public ir::Rewriter {
public:
    using Rewriter::Rewriter;

private:
    void visit(Value value) override {
        constexpr std::uint32_t longest = 64;
        const ir::Inst& inst = source_[value];
        if ((inst.op != Op::load && inst.op != Op::store) ||
            !source_.locals[inst.ref].table.empty())
            return Rewriter::visit(value);
        const ir::Local& local = source_.locals[inst.ref];
        if (local.length > longest)
            fail(ErrorKind::kernel,
                 "reverse mode takes a kernel's own arrays of up to {} numbers, and not {}",
                 longest, local.length);
        const std::uint32_t copy = copies_.contains(inst.ref)
                                       ? copies_[inst.ref]
                                       : copies_[inst.ref] = out_.add_local(local);
        const Term index{&out_, mapped(inst.args[0])};
        Value found = out_.number(local.type, 0);
        for (std::uint32_t i = 0; i < local.length; ++i) {
            const Value at = index.number(i).value;
            const Value old = out_.load(copy, at);
            if (inst.op == Op::store)
                out_.store(copy, at, out_.select((index == i).value, mapped(inst.args[1]), old));
            found = out_.select((index == i).value, old, found);
        }
        bind(value, found);
    }

    std::map<std::uint32_t, std::uint32_t> copies_;
};

}  // namespace

ir::Function without_locals(const ir::Function& function) {
    return ir::optimize(ir::rewritten<LocalSplitter>(function));
}

void ReverseMode::run_both_ways() {
    replay(source_.body.insts);
    reverse(source_.body.insts);
}

void ReverseMode::visit(Value value) {
    const Op op = source_[value].op;
    if (op != Op::output && op != Op::write && op != Op::print && !is_atomic(op))
        Rewriter::visit(value);
}

Term ReverseMode::adjoint_of(Value value) {
    const auto known = adjoints_.find(value);
    return {&out_, known != adjoints_.end() ? known->second
                                            : out_.number(slope_type(source_[value].type), 0)};
}

Values ReverseMode::adjoints_of(const Values& values) {
    Values all;
    for (const Value value : values) all.push_back(adjoint_of(value).value);
    return all;
}

void ReverseMode::set_adjoints(const Values& values, std::span<const Value> adjoints) {
    for (std::size_t i = 0; i < values.size(); ++i) adjoints_[values[i]] = adjoints[i];
}

void ReverseMode::add_adjoint(Value value, Term part) {
    if (!activity_[value]) return;
    const Term total = adjoint_of(value);
    adjoints_[value] = accumulated(total, part.to(total.type())).value;
}

void ReverseMode::pass_adjoints(Insts values, const Values& targets, const Values& adjoints) {
    for (std::size_t i = 0, next = 0; i < targets.size(); ++i) {
        if (activity_[targets[i]]) add_adjoint(values[i], {&out_, adjoints[next++]});
    }
}

void ReverseMode::either(Value condition, const Values& changed, FunctionRef<void(bool)> arm) {
    const auto before = adjoints_;
    const auto side = [&](bool holds) {
        return out_.arm([&] {
            arm(holds);
            Values after = adjoints_of(changed);
            adjoints_ = before;
            return after;
        });
    };
    ir::Block if_true = side(true);
    ir::Block if_false = side(false);
    set_adjoints(changed, out_.branch(condition, std::move(if_true), std::move(if_false)));
}

void ReverseMode::replay(Insts insts) {
    rewrite({.carried = {}, .insts = {insts.begin(), insts.end()}, .yields = {}});
}

void ReverseMode::reverse(Insts insts) {
    for (const Value value : insts | std::views::reverse) {
        const ir::FlagScope flags(out_, source_[value].flags);
        out_.origin = source_[value].origin;
        reverse_instruction(value);
    }
}

void ReverseMode::reverse_instruction(Value value) {
    const ir::Inst& inst = source_[value];
    if (inst.op == Op::branch) return reverse_branch(inst);
    if (inst.op == Op::loop) return reverse_loop(inst);
    if (inst.op == Op::output || inst.op == Op::write || is_atomic(inst.op))
        return activity_.of_parameter(inst.ref) ? add_adjoint(inst.args.back(), cotangent_of(inst))
                                                : void();
    if (!activity_[value]) return;
    const Term adjoint = adjoint_of(value);
    if (names_parameter(inst.op)) return deliver(inst, adjoint);
    std::vector<Term> operands;
    for (const Value arg : inst.args) operands.push_back({&out_, mapped(arg)});
    for (std::size_t i = 0; i < operands.size(); ++i) {
        if (activity_[inst.args[i]] || inst.op == Op::bitcast)
            add_adjoint(inst.args[i],
                        chained(inst.op, operands, {&out_, mapped(value)}, i, adjoint));
    }
}

void ReverseMode::reverse_branch(const ir::Inst& inst) {
    const Values of_results = adjoints_of(activity_.among(inst.results));
    either(mapped(inst.args[0]), activity_.among(read_by(source_, inst.blocks)), [&](bool holds) {
        const ir::Block& arm = inst.blocks[holds ? 0 : 1];
        replay(arm.insts);
        pass_adjoints(arm.yields, inst.results, of_results);
        reverse(arm.insts);
    });
}

void ReverseMode::reverse_trip(const ir::Inst& loop, Insts rest, const Values& of_results,
                               const Values& of_next) {
    const ir::Block& body = loop.blocks[0];
    const auto exit =
        std::ranges::find(rest, Op::exit_if, [&](Value value) { return source_[value].op; });
    const Insts before(rest.begin(), exit);
    replay(before);
    if (exit == rest.end()) {
        pass_adjoints(body.yields, body.carried, of_next);
    } else {
        const Values& args = source_[*exit].args;
        const ir::Block after{{}, {exit, rest.end()}, body.yields};
        either(mapped(args[0]), activity_.among(read_by(source_, {&after, 1})), [&](bool leaves) {
            leaves ? pass_adjoints(Insts(args).subspan(1), loop.results, of_results)
                   : reverse_trip(loop, {exit + 1, rest.end()}, of_results, of_next);
        });
    }
    reverse(before);
}

Term ReverseMode::count_trips(const ir::Inst& loop) {
    const ir::Block& body = loop.blocks[0];
    const Values first = joined(mapped(loop.args), {out_.number(Type::int32, 0)});
    return {&out_, out_.loop(first, std::array{Type::int32}, [&](const Values& state) {
                bind(body.carried, state);
                for (const Value value : body.insts) {
                    const ir::Inst& inst = source_[value];
                    inst.op == Op::exit_if ? out_.exit_if(mapped(inst.args[0]), {state.back()})
                                           : replay({&value, 1});
                }
                return joined(mapped(body.yields), {(Term{&out_, state.back()} + 1).value});
            })[0]};
}

Values ReverseMode::after_trips(const ir::Inst& loop, const Values& state, Term count) {
    const ir::Block& body = loop.blocks[0];
    return out_.loop(joined(state, {count.value}), types_of(out_, state), [&](const Values& now) {
        const Term left = count.with(now.back());
        out_.exit_if((left <= 0).value, {now.begin(), now.end() - 1});
        bind(body.carried, now);
        for (const Value value : body.insts) {
            if (source_[value].op != Op::exit_if) replay({&value, 1});
        }
        return joined(mapped(body.yields), {(left - 1).value});
    });
}

// The top checkpoint is never past the trip that is wanted. Each new one halves the distance, so n
// trips take n log2(n) / 2 more.
void ReverseMode::reverse_loop(const ir::Inst& loop) {
    constexpr std::uint32_t deepest = 32;
    const ir::Block& body = loop.blocks[0];
    const Values outside = activity_.among(read_by(source_, loop.blocks));
    const Values carried = activity_.among(body.carried);
    const Values of_results = adjoints_of(activity_.among(loop.results));
    bool is_active = false;
    source_.walk(body,
                 [&](Value value, const ir::Inst&) { is_active = is_active || activity_[value]; });
    if (!is_active && of_results.empty()) return;

    // A checkpoint is a state, and then its trip's number.
    const Term zero{&out_, out_.number(Type::int32, 0)};
    std::vector<std::uint32_t> stacks;
    const auto push = [&](Term level, const Values& checkpoint) {
        for (std::size_t i = 0; i < checkpoint.size(); ++i) {
            if (i == stacks.size())
                stacks.push_back(out_.add_local({out_.type_of(checkpoint[i]), deepest}));
            out_.store(stacks[i], level.value, checkpoint[i]);
        }
    };
    const auto state_at = [&](Term level) {
        Values state;
        for (std::size_t i = 0; i < body.carried.size(); ++i)
            state.push_back(out_.load(stacks[i], level.value));
        return state;
    };
    const auto level_for = [&](Term trip, Term top) {
        return zero.with(out_.loop({top.value}, std::array{Type::int32}, [&](const Values& now) {
            const Term level = zero.with(now[0]);
            const Term start = zero.with(out_.load(stacks.back(), level.value));
            out_.exit_if((start >= trip).value, now);
            const Term stride = (trip - start) - ((trip - start) >> 1);
            push(level + 1,
                 joined(after_trips(loop, state_at(level), stride), {(start + stride).value}));
            return Values{(level + 1).value};
        })[0]);
    };

    push(zero, joined(mapped(loop.args), {zero.value}));
    const Values changed = joined(carried, outside);
    const auto before = adjoints_;
    const Values first = adjoints_of(changed);
    const Values last =
        out_.loop(joined(first, {count_trips(loop).value, zero.value}), types_of(out_, first),
                  [&](const Values& now) {
                      const Term trip = zero.with(now.end()[-2]);
                      out_.exit_if((trip < 0).value, {now.begin(), now.end() - 2});
                      const Term level = level_for(trip, zero.with(now.back()));
                      bind(body.carried, state_at(level));
                      set_adjoints(outside, std::span(now).subspan(carried.size()));
                      reverse_trip(loop, body.insts, of_results,
                                   {now.begin(), now.begin() + std::ssize(carried)});
                      return joined(adjoints_of(changed), {(trip - 1).value, (level - 1).value});
                  });
    adjoints_ = before;
    set_adjoints(outside, std::span(last).subspan(carried.size()));
    pass_adjoints(loop.args, body.carried, last);
}

}  // namespace fw::derive
