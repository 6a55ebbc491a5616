#include "ir/rewriter.h"

#include <utility>

namespace fw::ir {
namespace {

Values concatenated(Values head, const Values& tail) {
    head.insert(head.end(), tail.begin(), tail.end());
    return head;
}

class Inliner final : public Rewriter {
public:
    Inliner(const Function& callee, Builder& out, const Values& args)
        : Rewriter(callee, out), args_(args) {}

    Values results;

private:
    void visit(Value value) override {
        const Inst& inst = source_[value];
        if (inst.op == Op::input) {
            bind(value, args_[inst.ref]);
        } else if (inst.op == Op::output) {
            results.push_back(mapped(inst.args[0]));
        } else {
            Rewriter::visit(value);
        }
    }

    const Values& args_;
};

}  // namespace

Rewriter::Rewriter(const Function& source, Builder& out)
    : source_(source), out_(out), counterparts_(source), locals_(source.locals.size()) {}

Values Rewriter::rewrite(const Block& block) {
    for (const Value value : block.insts) {
        const FlagScope flags(out_, source_[value].flags);
        // The math library has no place in the text, and so takes that of its callers.
        if (source_[value].origin != 0) out_.origin = source_[value].origin;
        visit(value);
    }
    return mapped(block.yields);
}

void Rewriter::visit(Value value) {
    const Inst& inst = source_[value];
    const Values args = mapped(inst.args);
    switch (inst.op) {
        case Op::output: return out_.output(parameter(inst), inst.imm, args[0]);
        case Op::load: return bind(value, out_.load(local(inst.ref), args[0], inst.imm));
        case Op::store: return out_.store(local(inst.ref), args[0], args[1], inst.imm);
        case Op::tally: return out_.tally(local(inst.ref), args[0], args[1]);
        case Op::check: return out_.check(args[0], source_.faults[inst.ref]);
        case Op::guard: return bind(value, out_.guard(args[0], args[1], source_.faults[inst.ref]));
        case Op::variable:
        case Op::derivative: return bind(value, out_.mark(inst.op, args));
        case Op::print: return out_.print(source_.formats[inst.ref], args[0]);
        case Op::exchange: return bind(value, out_.exchange(args[0], static_cast<int>(inst.imm)));
        case Op::ballot_count:
        case Op::compress:
        case Op::await_earlier:
        case Op::barrier:
            return bind(value, out_.together(inst.op, static_cast<int>(inst.imm), args));
        case Op::branch: return copy_branch(value);
        case Op::loop: return copy_loop(value);
        case Op::exit_if:
            return out_.exit_if(args[0], concatenated({args.begin() + 1, args.end()},
                                                      threaded(open_loops_.back())));
        default:
            return bind(value, is_indexed_access(inst.op)
                                   ? out_.access(inst.op, parameter(inst), inst.type, args)
                                   : replace(inst, args));
    }
}

Value Rewriter::replace(const Inst& inst, const Values& args) {
    if (inst.op == Op::input) return out_.input(parameter(inst), inst.imm, inst.type);
    if (inst.op == Op::hidden_zero) return out_.hidden_zero();
    return out_.pure(inst.op, inst.type, args);
}

void Rewriter::copy_branch(Value value) {
    const Inst& inst = source_[value];
    const Value condition = mapped(inst.args[0]);
    if (const auto taken = out_.known(condition)) {
        return bind(inst.results, rewrite(inst.blocks[taken->bits != 0 ? 0 : 1]));
    }
    const Values before = threaded(value);
    const auto copy_arm = [&](const Block& block) {
        return out_.arm([&] {
            set_threaded(value, before);
            const Values yields = rewrite(block);
            return concatenated(yields, threaded(value));
        });
    };
    Block if_true = copy_arm(inst.blocks[0]);
    Block if_false = copy_arm(inst.blocks[1]);
    const Values results =
        out_.branch(condition, std::move(if_true), std::move(if_false), inst.flags.unlikely);
    bind(inst.results, results);
    set_threaded(value, std::span(results).subspan(inst.results.size()));
}

void Rewriter::copy_loop(Value value) {
    const Inst& inst = source_[value];
    const Block& body = inst.blocks[0];
    const Values own = threaded(value);
    const Values first = concatenated(mapped(inst.args), own);
    std::vector<Type> result_types;
    for (const Value result : inst.results) result_types.push_back(source_[result].type);
    for (const Value result : own) result_types.push_back(out_.type_of(result));

    open_loops_.push_back(value);
    const Values results = out_.loop(first, result_types, [&](const Values& carried) {
        for (std::size_t i = 0; i < body.carried.size(); ++i) {
            const bool never_changes =
                body.yields[i] == body.carried[i] || body.yields[i] == inst.args[i];
            bind(body.carried[i], never_changes ? first[i] : carried[i]);
        }
        set_threaded(value, std::span(carried).subspan(body.carried.size()));
        const Values next = rewrite(body);
        return concatenated(next, threaded(value));
    });
    open_loops_.pop_back();
    bind(inst.results, results);
    set_threaded(value, std::span(results).subspan(inst.results.size()));
}

Value Rewriter::mapped(Value value) {
    const Inst& inst = source_[value];
    return inst.op == Op::constant ? constant({inst.type, inst.imm}) : counterparts_[value];
}

Values Rewriter::mapped(std::span<const Value> values) {
    Values counterparts;
    counterparts.reserve(values.size());
    for (const Value value : values) counterparts.push_back(mapped(value));
    return counterparts;
}

void Rewriter::bind(const Values& values, std::span<const Value> counterparts) {
    for (std::size_t i = 0; i < values.size(); ++i) bind(values[i], counterparts[i]);
}

std::uint32_t Rewriter::local(std::uint32_t index) {
    std::optional<std::uint32_t>& copy = locals_[index];
    if (!copy) copy = out_.add_local(source_.locals[index]);
    return *copy;
}

Values inline_call(Builder& out, const Function& callee, const Values& args) {
    Inliner inliner(callee, out, args);
    inliner.run();
    return std::move(inliner.results);
}

}  // namespace fw::ir
